#include "rules/rules.hpp"

namespace cuvet::rules {
namespace {

Finding about_freed(Finding finding, const std::string& pointer, Address value, const Freed& freed,
                    const Evidence& evidence) {
  finding.details.push_back(text("{} = {}, which was in {}", pointer, hex(value), evidence.describe(freed.allocation)));
  finding.help = freed.by.kind == CallKind::reset
                     ? "a reset frees everything: allocate the buffer again after it"
                     : "free the buffer after its last use; a by-value copy of its owner frees it too";
  if (freed.allocation.is_tensor())
    finding.help = text("keep the {} in a variable until the launch is made: its address alone does not keep it alive",
                        freed.allocation.noun());
  note_origin(finding, freed);
  return finding;
}

}  // namespace

AccessVerdict dangling_pointer(const Access& access, const Rehearsed& launch) {
  // Running off a live buffer into a freed neighbour is an overflow.
  const Freed* freed = access.has_object() ? nullptr : launch.evidence.freed_at(access.address);
  if (freed == nullptr || freed->when > launch.when) return {};
  // With an unknown index, a biased pointer could lie in freed memory by chance, but hardly at its very start.
  const bool is_certain = access.basis != Access::Basis::pointer_only;
  if (!is_certain && access.address != freed->allocation.start) return {};

  const OriginName name = pointer_name(access, launch);
  Finding finding = finding_at(Rule::dangling_pointer, access, launch,
                               text("{} {} freed memory through {}", launch.kernel(), verb(access), name.root));
  if (!is_certain) finding.level = Level::warning;
  return Accusation{
      about_freed(std::move(finding), name.text, access.pointer.value_or(access.address), *freed, launch.evidence),
      freed};
}

FreedUse dangling_copy(const Copy& copy, const Evidence& evidence) {
  for (const Side* side : {&copy.to, copy.from ? &*copy.from : nullptr}) {
    const Freed* freed = side != nullptr && side->claim != Claim::array && copy.extent(*side) != 0
                             ? evidence.freed_at(side->address)
                             : nullptr;
    if (freed == nullptr) continue;
    const bool writes = side == &copy.to;
    return {about_freed({Rule::dangling_pointer, Level::error, copy.call.stack,
                         text("{} {} freed memory", copy.call.name, writes ? "writes" : "reads")},
                        writes ? "destination" : "source", side->address, *freed, evidence),
            freed};
  }
  return {};
}

Finding dangling_pointer_after_fault(const Candidate& culprit, const Evidence& evidence) {
  const Suspect& suspect = culprit.suspects.front();
  const StackId stack = culprit.past.stack;
  Finding finding =
      about_freed({Rule::dangling_pointer, Level::error, stack,
                   text("{} is given freed memory through {}", evidence.kernel_name(*culprit.past.kernel, stack),
                        suspect.name.root)},
                  suspect.name.text, suspect.value, *evidence.model.memory.find_freed(suspect.value), evidence);
  if (!suspect.typed) finding.level = Level::warning;
  return finding;
}

}  // namespace cuvet::rules
