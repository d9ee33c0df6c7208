// Computes early what the instructions of a basic block are going to compute, so that a check can come before them.
//
// The arithmetic is copied, and the driver's compiler merges each copy with its original.
#pragma once

#include "ptx/instrument/module_variables.hpp"

namespace cuvet::ptx::instrument {

// Which instructions of a basic block assign each register.
class BlockAssignments {
 public:
  BlockAssignments(const Body& body, const Block& block);

  // The last one in [from, until); no_index if there is none.
  [[nodiscard]] Index last(Index reg, Index from, Index until) const;

 private:
  std::map<Index, std::vector<Index>> by_register_;
};

// Whether the instruction always gives one integer or predicate that depends on its operands alone.
bool is_pure(const Instruction& instruction);

// The operands of an instruction after its destination.
inline std::span<const Operand> sources_of(const Instruction& instruction) {
  return std::span(instruction.operands).subspan(std::min<std::size_t>(1, instruction.operands.size()));
}

// Looks ahead from just before the instruction `point`. Each `use` is the instruction that reads the operand.
class Preview {
 public:
  Preview(Rewriting& function, ModuleVariables& variables, const BlockAssignments& assignments, Index point,
          Statements& statements)
      : function_(function), variables_(variables), assignments_(assignments), point_(point), statements_(statements) {}

  // Has a register hold another's value at the point.
  void assume(Index reg, std::string value) { assumed_[reg] = std::move(value); }

  bool can_tell(const Operand& operand, Index use);
  // A register or an immediate. Any statement that this needs is appended.
  std::string of(const Operand& operand, Index use);
  // An operand that has at the point the bounds that `pointer` has at its use; null if there is none.
  [[nodiscard]] const Operand* source_of_bounds(const Operand& pointer, Index use) const;

 private:
  bool can_copy(Index instruction);
  const std::string& copy(Index instruction);

  Rewriting& function_;
  ModuleVariables& variables_;
  const BlockAssignments& assignments_;
  Index point_;
  Statements& statements_;
  std::map<Index, std::string> assumed_;
  std::map<Index, bool> can_copy_;
  std::map<Index, std::string> copies_;
};

}  // namespace cuvet::ptx::instrument
