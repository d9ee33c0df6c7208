// How the registers of a loop of one basic block change from each turn to the next.
#pragma once

#include "ptx/instrument/preview.hpp"

namespace cuvet::ptx::instrument {

class LoopSteps {
 public:
  // `first_turn` looks ahead from the block's start, and appends to `statements`.
  LoopSteps(const Rewriting& function, const Block& block, const BlockAssignments& assignments, Preview& first_turn,
            Statements& statements)
      : function_(function),
        block_(block),
        assignments_(assignments),
        first_turn_(first_turn),
        statements_(statements) {}

  // Whether an operand is the same in each turn. `use` is the instruction that reads it.
  bool is_invariant(const Operand& operand, Index use);
  // What each turn adds to an operand, as a 64-bit register or an immediate; nothing if that varies. It holds while
  // none of the `widened` values wraps.
  std::optional<std::string> step_of(const Operand& operand, Index use);

  // A 32-bit value that changes and is made wider, with its first value and its step in 64 bits.
  struct Widened {
    std::string first, step;
    bool is_signed = false;
  };
  // Adds one, and gives its step.
  std::string widen(const std::string& first, const std::string& step, bool is_signed);

  std::vector<Widened> widened;
  // The steps of the registers that carry the operands' values from turn to turn.
  std::map<Index, std::string> counters;

 private:
  using Step = std::optional<std::string>;

  Step step_of_counter(Index reg);
  Step step_of_result(Index index);
  Step step_of_product(Index index);
  std::string first_in_64_bits(const Operand& operand, Index use, Type type);
  std::string combine(std::string_view operation, const std::string& a, const std::string& b);

  const Rewriting& function_;
  const Block& block_;
  const BlockAssignments& assignments_;
  Preview& first_turn_;
  Statements& statements_;
  std::map<Index, bool> is_invariant_;  // by instruction
  std::map<Index, Step> steps_;
};

}  // namespace cuvet::ptx::instrument
