#include "rules/rules.hpp"

namespace cuvet::rules {
namespace {

// Where a side lies: what the copy says, unless that is certainly wrong.
Claim real_place(const Side& side, bool failed, const Evidence& evidence) {
  if (side.claim == Claim::host) {
    // Managed and pinned memory are at home on both sides, and a mapping may be backed by either.
    const Allocation* known = evidence.model.memory.find(side.address);
    using Kind = Allocation::Kind;
    const bool on_device =
        known != nullptr && (known->kind == Kind::device || known->kind == Kind::pool || known->kind == Kind::symbol);
    if (!on_device) return side.claim;
    const auto confirmed = evidence.world.ask_driver(side.address);
    if (confirmed && confirmed->kind == Kind::device) return Claim::device;
  }
  // Where the device reaches host memory the driver accepts this, and the copy works.
  if (side.claim == Claim::device && failed && evidence.is_pageable(side.address)) return Claim::host;
  return side.claim;
}

std::string_view word(Claim claim) { return claim == Claim::host ? "host" : "device"; }

std::string right_call(const Copy& copy, Claim from, Claim to) {
  const bool from_host = from == Claim::host, to_host = to == Claim::host;
  if (copy.call.api == Api::driver) {
    return from_host && to_host ? "memcpy" : text("cuMemcpy{}to{}", from_host ? 'H' : 'D', to_host ? 'H' : 'D');
  }
  return text("cudaMemcpy{}To{}", from_host ? "Host" : "Device", to_host ? "Host" : "Device");
}

}  // namespace

Verdict copy_direction(const Copy& copy, bool failed, const Evidence& evidence) {
  if (copy.extent(copy.to) == 0) return {};
  const Claim real_to = real_place(copy.to, failed, evidence);
  const Claim real_from = copy.from ? real_place(*copy.from, failed, evidence) : Claim::anywhere;
  const bool to = real_to != copy.to.claim, from = copy.from && real_from != copy.from->claim;
  if (!to && !from) return {};

  // A copy that the driver carried out has still done what was meant, though CUDA does not promise that.
  Finding finding{.rule = Rule::copy_direction,
                  .level = failed ? Level::error : Level::warning,
                  .stack = copy.call.stack,
                  .message = text("{} is given host memory, but sets only device memory", copy.call.name),
                  .help = "pass the device buffer, or use memset for host memory"};
  const auto show = [&](std::string_view role, const Side& side) {
    if (side.claim == Claim::array) return;
    const std::string place = evidence.locate(side.address, copy.call.stack, finding);
    finding.details.push_back(text("{} = {}, {}", role, hex(side.address), place));
  };
  show("destination", copy.to);
  if (!copy.from) return finding;
  show("source", *copy.from);

  finding.message = text("{} is marked {}-to-{}, but copies from {} memory to {} memory", copy.call.name,
                         word(copy.from->claim), word(copy.to.claim), word(real_from), word(real_to));
  const bool is_cublas = copy.call.api == Api::cublas;
  finding.help = to && from && real_to != real_from
                     ? text("swap the pointers: the {} comes first", is_cublas ? "source" : "destination")
                     : text("pass the {} buffer as the {}", word(to ? copy.to.claim : copy.from->claim),
                            to ? "destination" : "source");
  if (!is_cublas) finding.help = text("use {}, or {}", right_call(copy, real_from, real_to), finding.help);
  return finding;
}

}  // namespace cuvet::rules
