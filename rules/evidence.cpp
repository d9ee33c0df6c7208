#include "rules/evidence.hpp"

namespace cuvet {
namespace {

// "a 400-byte", "an 8,000-byte"
std::string sized(Bytes size) {
  const std::string digits = number(size);
  const std::string leading = digits.substr(0, digits.find(','));
  return text("{} {}-byte", leading[0] == '8' || leading == "11" || leading == "18" ? "an" : "a", digits);
}

std::string position(Bytes offset) { return offset == 0 ? "the start of" : bytes(offset) + " into"; }

void add_once(Finding& finding, Note note) {
  const bool known =
      std::any_of(finding.notes.begin(), finding.notes.end(), [&note](const Note& n) { return n.stack == note.stack; });
  if (note.stack != StackId::none && !known) finding.notes.push_back(std::move(note));
}

}  // namespace

std::optional<Allocation> Evidence::allocation_at(Address address) const {
  if (const Allocation* known = model.memory.find(address)) return *known;
  return world.ask_driver(address);
}

const Freed* Evidence::freed_at(Address address) const {
  const Freed* freed = model.memory.find_freed(address);
  // A registered range is ordinary memory again, and the host may have been given the addresses of any other.
  if (freed == nullptr || freed->allocation.kind == Allocation::Kind::registered || is_pageable(address))
    return nullptr;
  // A pool keeps its memory mapped, and a stream-ordered free may not have happened yet.
  return freed->allocation.is_from_pool() || !world.ask_driver(address) ? freed : nullptr;
}

bool Evidence::is_pageable(Address address) const {
  if (allocation_at(address)) return false;
  const Mapping mapping = world.mapping(address);
  return mapping == Mapping::host || mapping == Mapping::stack;
}

std::string Evidence::describe(const Allocation& allocation) const {
  using Kind = Allocation::Kind;
  const std::string size = sized(allocation.size);
  if (allocation.is_tensor()) return text("{} {} {}", size, name_of(allocation.framework), allocation.noun());
  if (allocation.is_pool_block()) return text("{} block of {}'s pool", size, name_of(allocation.framework));
  switch (allocation.kind) {
    case Kind::symbol:
      return text("the device variable `{}` ({})", world.demangle(allocation.name), bytes(allocation.size));
    case Kind::managed: return size + " managed buffer";
    case Kind::pinned: return size + " pinned host buffer";
    case Kind::registered: return size + " registered host range";
    case Kind::mapped: return size + " device mapping";
    case Kind::imported: return size + " imported device buffer";
    default: return size + " device buffer";
  }
}

std::string Evidence::locate(Address address, StackId running, Finding& finding) const {
  if (const auto allocation = allocation_at(address)) {
    note_origin(finding, *allocation);
    return position(address - allocation->start) + " " + describe(*allocation);
  }
  if (const auto object = world.host_object(address, running, true)) {
    note_origin(finding, *object);
    return position(address - object->start) + " " + cuvet::describe(*object);
  }
  switch (world.mapping(address)) {
    case Mapping::stack: return "an address on the host's stack";
    case Mapping::host: return "ordinary host memory";
    default: return raw(address) == 0 ? "a null pointer" : "an address in no allocation";
  }
}

std::string Evidence::kernel_name(const Kernel& kernel, StackId launch) const {
  const std::string& name = world.facts(kernel, launch).signature.name;
  return name.empty() ? "a kernel" : text("kernel `{}`", shorten(name));
}

std::string describe(const HostObject& object) {
  if (object.kind == HostObject::Kind::heap) return sized(object.size) + " host heap block";
  return text("the host's {} `{}` ({}{})", object.kind == HostObject::Kind::stack ? "local variable" : "global",
              object.name, object.type.empty() ? "" : object.type + ", ", bytes(object.size));
}

std::string describe(const Configuration& c) {
  return text("<<<{}, {}{}>>>", describe(c.grid), describe(c.block), c.shared != 0 ? text(", {}", c.shared) : "");
}

std::string describe(const Stream& stream) {
  if (stream.per_thread) return "its thread's default stream";
  if (stream.handle == Stream::legacy) return "the default stream";
  return text("stream {:#x}", static_cast<std::uint64_t>(stream.handle));
}

void note_origin(Finding& finding, const Allocation& allocation) {
  const bool registered = allocation.kind == Allocation::Kind::registered;
  add_once(finding,
           {registered ? "the range was registered here" : text("the {} was allocated here", allocation.noun()),
            allocation.allocated_at});
}

void note_origin(Finding& finding, const HostObject& object) {
  add_once(finding, {"the block was allocated here", object.allocated_at});
}

void note_origin(Finding& finding, const Freed& freed) {
  add_once(finding, {text("{} freed it here", freed.by.name), freed.by.stack});
  note_origin(finding, freed.allocation);
}

}  // namespace cuvet
