// Turns the instructions that compute into steps of a TaintScript.
//
// Moving a value is no use, and neither is computing with it, since the result may be thrown away. Where the result
// of an instruction may be defined though an operand is not, it counts as defined.
#pragma once

#include "ptx/instrument/taint_script.hpp"

namespace cuvet::ptx::instrument {

class Taints {
 public:
  // `sources` are the loads whose destinations the caller sets.
  Taints(Rewriting& function, TaintScript& script, const std::vector<bool>& sources);

  // `clean` if the operand never has a taint.
  [[nodiscard]] Holder of(const Operand& operand) const;

  // Sets the taints of the destinations of an instruction that is no source. It goes before the instruction.
  void propagate(const Instruction& instruction, Statements& statements);
  // Records a use if the holder has a taint.
  void use(const Instruction& instruction, Holder holder);
  [[nodiscard]] std::uint32_t check_of_use(const Instruction& instruction);

 private:
  Step result_of(const Instruction& instruction, Statements& statements);
  Step folded(Step::Kind kind, std::vector<Holder> sources);
  Step choice(Holder if_true, Holder if_false, Holder also, const Operand& predicate, Statements& statements);
  Step logic(const Instruction& instruction, Statements& statements);
  Step shuffle(const Instruction& instruction, Statements& statements);

  Rewriting& function_;
  TaintScript& script_;
  std::vector<bool> may_be_tainted_;
};

}  // namespace cuvet::ptx::instrument
