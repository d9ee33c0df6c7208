// Makes bounds follow pointers. A pointer with one root uses the root's bounds. Any other has registers of its
// own, which are assigned wherever the pointer is.
#pragma once

#include "ptx/instrument/module_variables.hpp"

namespace cuvet::ptx::instrument {

// The fields of an abi::Bounds, as registers or immediates.
struct BoundsOperands {
  std::string start, size, tag, written = "0";
};

class BoundsTracker {
 public:
  BoundsTracker(Rewriting& function, ModuleVariables& variables) : function_(function), variables_(variables) {}

  // Valid wherever the operand is.
  BoundsOperands of(const Operand& pointer);
  // Adds the flags that let a pointer step into another buffer if its offset may be a distance. Any statement that
  // this needs is appended.
  BoundsOperands for_use(const Operand& pointer, BoundsOperands bounds, Statements& statements);

  // Passes the launch, and the bounds that they want, to the functions that this one calls.
  void pass_to_callees();
  // Assigns the registers that `of` has handed out.
  void finish();

 private:
  BoundsOperands of(const Root& root);
  BoundsOperands of_word(const Root& root);
  [[nodiscard]] const Operand* stored_argument(Index call, const Root& wanted) const;
  std::string assign(const BoundsOperands& to, const Derivation& how, const Operand& destination);

  Rewriting& function_;
  ModuleVariables& variables_;
  std::map<Index, BoundsOperands> registers_;
  std::vector<Index> unassigned_;
};

}  // namespace cuvet::ptx::instrument
