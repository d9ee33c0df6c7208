// The few instructions with which an access consults its shadow. They have no branch, and decide only that all is well:
// anything else makes the access suspect, and is left to the TaintScript.
#pragma once

#include "ptx/instrument/bounds_tracker.hpp"
#include "ptx/instrument/taint_script.hpp"

namespace cuvet::ptx::instrument {

// The base of an access: an address in shared memory if the access names that space, else a generic one.
struct Base {
  std::string value;
  unsigned bits = 64;
  bool is_shared = false;
};
Base base_of(Rewriting& function, ModuleVariables& variables, const MemoryAccess& access);
std::string generic_address_of(const Base& base, const MemoryAccess& access, Statements& statements);

// Adds a check of --thorough that concerns an access, and returns its number.
std::uint32_t add_check_of(AccessCheck::Kind kind, Rewriting& function, const Instruction& instruction,
                           const MemoryAccess& access);

class ShadowProbe {
 public:
  // Whether the access is aligned and small, so that its shadow is one word.
  static bool fits(const MemoryAccess& access) {
    return access.count == nullptr && access.size == access.alignment && access.size <= 32;
  }

  ShadowProbe(Rewriting& function, TaintScript& script, const MemoryAccess& access, Base base, Statements& statements)
      : function_(function), script_(script), access_(access), base_(std::move(base)), statements_(statements) {}

  enum class Action : std::uint8_t { test, mark };

  // `is_made` is a predicate, or empty.
  void in_shared(Action action, const std::string& is_made);
  void in_global(Action action, const std::string& is_made, const BoundsOperands& bounds);

 private:
  std::string compute(std::string_view type, std::string_view opcode, const auto& a, const auto& b) {
    return statements_.compute(type, opcode, text("{}, {}", a, b));
  }
  // Marks wait for the script once it has to run, since it must see the shadow as the loads before them did.
  std::string unless_suspect(const std::string& predicate);

  Rewriting& function_;
  TaintScript& script_;
  const MemoryAccess& access_;
  Base base_;
  Statements& statements_;
};

}  // namespace cuvet::ptx::instrument
