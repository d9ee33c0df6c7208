#include "rules/rules.hpp"

namespace cuvet::rules {
namespace {

// Empty for memory that no call frees.
std::string_view right_free(const Allocation& allocation, Api api) {
  using Kind = Allocation::Kind;
  const bool runtime = api == Api::runtime;
  if (!allocation.name.empty()) return {};
  switch (allocation.pooled ? Kind::pool : allocation.kind) {
    case Kind::pinned: return runtime ? "cudaFreeHost" : "cuMemFreeHost";
    case Kind::registered: return runtime ? "cudaHostUnregister" : "cuMemHostUnregister";
    case Kind::mapped: return "cuMemUnmap";
    case Kind::imported: return runtime ? "cudaIpcCloseMemHandle" : "cuIpcCloseMemHandle";
    default: return runtime ? "cudaFree" : "cuMemFree";
  }
}

bool frees_in_stream_order(const Call& call) { return call.name == "cudaFreeAsync" || call.name == "cuMemFreeAsync"; }

std::string host_free_advice(const Call& call, Address address, const Evidence& evidence) {
  const std::optional<HostObject> object = evidence.world.host_object(address, call.stack, true);
  if (object && object->kind == HostObject::Kind::heap)
    return "release host memory as it was allocated, with free or delete";
  if (object && object->type.ends_with('*')) return text("pass {0}, not &{0}", object->name);
  if (object) return "a variable is never freed: remove the call";
  // Without debug information, a variable is known by its place at best.
  const std::string_view slip = "if this is the address of a pointer, pass the pointer itself";
  return evidence.world.mapping(address) == Mapping::stack
             ? text("memory on the stack is never freed: {}", slip)
             : text("{} is for memory that CUDA allocated: {}", call.name, slip);
}

}  // namespace

FreedUse invalid_free(const Call& call, Address address, const Evidence& evidence) {
  Finding finding{.rule = Rule::invalid_free, .stack = call.stack, .message = ""};
  if (const Freed* freed = evidence.freed_at(address)) {
    finding.message = text("{} frees {} a second time", call.name, evidence.describe(freed->allocation));
    finding.help = "free it once: give it one owner, or set the pointer to null after the first call";
    note_origin(finding, *freed);
    return {finding, freed};
  }

  if (const std::optional<Allocation> allocation = evidence.allocation_at(address)) {
    const std::string_view right = right_free(*allocation, call.api);
    // The call was the right one, and failed for a reason of its own.
    if (address == allocation->start && right == call.name) return {};
    if (address == allocation->start && frees_in_stream_order(call) &&
        (allocation->is_private() || allocation->pooled) && !right.empty())
      return {};
    finding.help = right.empty() ? "a device variable is never freed: remove the call"
                                 : text("call {} on its start, {}", right, hex(allocation->start));
  } else if (evidence.is_pageable(address)) {
    finding.help = host_free_advice(call, address, evidence);
  } else {
    finding.help = "pass a pointer that an allocation returned; initialise it to null until then";
  }
  const std::string place = evidence.locate(address, call.stack, finding);
  finding.message = text("{} cannot free {}", call.name,
                         place.starts_with("the start of ")
                             ? place.substr(13)
                             : "a pointer " + std::string(contains(place, " into ") ? "" : "to ") + place);
  finding.details.push_back("the pointer is " + hex(address));
  return {finding};
}

}  // namespace cuvet::rules
