#include "ptx/instrument/access_groups.hpp"

namespace cuvet::ptx::instrument {
namespace {

bool can_join(const Group& group, const Group::Member& member, const Body& body) {
  const Instruction &first = body.instructions[group.first()], &next = body.instructions[member.instruction];
  const Operand &base = group.access().base(), &other = member.access.base();
  const std::int64_t weaker = std::min(group.alignment, static_cast<std::int64_t>(member.access.alignment));
  return group.access().is_plain() && member.access.is_plain() && base.is(Operand::Kind::reg) &&
         other.is(Operand::Kind::reg) && base.index == other.index && group.access().space == member.access.space &&
         first.guard == next.guard && first.guard_negated == next.guard_negated &&
         (member.offset() - group.aligned_offset) % weaker == 0;
}

}  // namespace

std::vector<Group> groups_of(const Rewriting& function, const Block& block) {
  const Body& body = function.body;
  std::vector<Group> groups;
  std::vector<std::size_t> open;
  for (Index index = block.begin; index < block.end; ++index) {
    const Instruction& instruction = body.instructions[index];
    for (const MemoryAccess& access : function.accesses(instruction)) {
      const Group::Member member{index, access};
      const auto found = std::ranges::find_if(open, [&](std::size_t at) { return can_join(groups[at], member, body); });
      if (found != open.end()) {
        groups[*found].add(member);
      } else {
        open.push_back(groups.size());
        groups.emplace_back().add(member);
      }
    }
    // A call may not return, and then the accesses after it never happen.
    if (instruction.opcode == Opcode::call) open.clear();
    for (const Operand& destination : destinations_of(instruction)) {
      if (!destination.is(Operand::Kind::reg)) continue;
      std::erase_if(open, [&](std::size_t at) {
        const Operand& base = groups[at].access().base();
        return (base.is(Operand::Kind::reg) && base.index == destination.index) ||
               body.instructions[groups[at].first()].guard == destination.index;
      });
    }
  }
  return groups;
}

}  // namespace cuvet::ptx::instrument
