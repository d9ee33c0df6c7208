#include "ptx/instrument/access_groups.hpp"

namespace cuvet::ptx::instrument {
namespace {

// A register's value at some place of a basic block, plus a constant.
struct Anchor {
  Index reg = no_index, assignment = no_index;  // the latter is no_index at the block's start
  std::int64_t offset = 0;
};

class Grouper {
 public:
  Grouper(const Rewriting& function, const Block& block, const BlockAssignments& assignments)
      : function_(function), block_(block), assignments_(assignments) {}

  std::vector<Group> run() {
    for (Index index = block_.begin; index < block_.end; ++index) {
      const Instruction& instruction = function_.body.instructions[index];
      for (const MemoryAccess& access : function_.accesses(instruction)) add(index, access);
      // A call may not return, and then the accesses after it never happen.
      if (instruction.opcode == Opcode::call) open_.clear();
    }
    return std::move(groups_);
  }

 private:
  [[nodiscard]] Index only_assignment_of(Index reg) const {
    const std::vector<Provenance::Assignment>& all = function_.provenance.assignments(reg);
    return all.size() == 1 ? all.front().instruction : no_index;
  }

  // Follows additions of constants back. Beyond the block, only a register that is assigned once keeps its value.
  [[nodiscard]] Anchor anchor_of(Index reg, Index use) const {
    constexpr int longest = 64;
    Anchor anchor{reg, assignments_.last(reg, block_.begin, use)};
    for (int steps = 0; steps < longest; ++steps) {
      const bool is_in_block = anchor.assignment != no_index;
      const Index index = is_in_block ? anchor.assignment : only_assignment_of(anchor.reg);
      if (index == no_index) break;
      const Instruction& sum = function_.body.instructions[index];
      if (sum.opcode != Opcode::add || !is_pure(sum) || sum.operands.size() != 3 ||
          !sum.operands[1].is(Operand::Kind::reg) || !sum.operands[2].is(Operand::Kind::immediate) ||
          sum.operands[2].offset() / (1 << 24) != 0)
        break;
      const Index source = sum.operands[1].index, origin = only_assignment_of(source);
      if (!is_in_block && (origin == no_index || index >= block_.begin || origin >= index)) break;
      anchor = {source, is_in_block ? assignments_.last(source, block_.begin, index) : no_index,
                anchor.offset + sum.operands[2].offset()};
    }
    return anchor;
  }

  void add(Index index, const MemoryAccess& access) {
    if (!access.base().is(Operand::Kind::reg) || access.count != nullptr || access.skipped_if != nullptr)
      return groups_.emplace_back().add({index, access, access.address->offset()});
    const Instruction& instruction = function_.body.instructions[index];
    const Anchor anchor = anchor_of(access.base().index, index);
    auto& open = open_[{anchor.reg, anchor.assignment, instruction.guard,
                        assignments_.last(instruction.guard, block_.begin, index), instruction.guard_negated,
                        access.space, access.lanes}];
    for (const auto& [number, offset] : open) {
      Group& group = groups_[number];
      const Group::Member member{index, access, anchor.offset - offset + access.address->offset()};
      const std::int64_t weaker = std::min(group.alignment, static_cast<std::int64_t>(access.alignment));
      if ((member.offset - group.aligned_offset) % weaker == 0) return group.add(member);
    }
    open.emplace_back(groups_.size(), anchor.offset);
    groups_.emplace_back().add({index, access, access.address->offset()});
  }

  const Rewriting& function_;
  const Block& block_;
  const BlockAssignments& assignments_;
  std::vector<Group> groups_;
  // By what their members share: the groups that may grow, each with its base's offset from the anchor.
  std::map<std::tuple<Index, Index, Index, Index, bool, Space, unsigned>,
           std::vector<std::pair<std::size_t, std::int64_t>>>
      open_;
};

}  // namespace

std::vector<Group> groups_of(const Rewriting& function, const Block& block, const BlockAssignments& assignments) {
  return Grouper(function, block, assignments).run();
}

}  // namespace cuvet::ptx::instrument
