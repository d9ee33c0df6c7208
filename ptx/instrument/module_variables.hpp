// The variables at module scope. A second module would have variables of its own, so the rewritten kernel reaches the
// original module's by their addresses, and reads __constant__ ones as global memory.
#pragma once

#include <set>

#include "ptx/instrument/rewriting.hpp"

namespace cuvet::ptx::instrument {

class ModuleVariables {
 public:
  // `functions` are all that the kernel runs.
  ModuleVariables(KernelPlan& plan, std::span<Rewriting> functions);

  // Rewrites each mention of such a variable, and of the constant space.
  void redirect(Rewriting& function);
  // A register with the generic address of any variable, a function's own included.
  std::string generic_address(Rewriting& function, const Variable& variable);
  // What the rewritten module calls a shared or local variable.
  std::string name_of(const Variable& variable);
  // What the rewritten module writes for an operand that is a variable's address.
  std::string spell(Rewriting& function, const Operand& operand);

  [[nodiscard]] const std::string& declarations() const { return declarations_; }

 private:
  void redirect(Rewriting& function, const Instruction& instruction, const Operand& operand);
  [[nodiscard]] bool can_copy(const Variable& definition) const;

  KernelPlan& plan_;
  std::set<const Variable*> written_;
  std::map<const Variable*, std::string> names_;
  std::string declarations_;
};

// Whether the variable's address is a global one in the rewritten kernel.
inline bool is_in_device_memory(const Variable& variable) {
  return variable.space == Space::global || variable.space == Space::constant;
}

}  // namespace cuvet::ptx::instrument
