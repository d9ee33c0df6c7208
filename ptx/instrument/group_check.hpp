// The statements that check one group of accesses. Its caller decides where they go.
#pragma once

#include "model/instrumented_abi.hpp"
#include "ptx/instrument/access_groups.hpp"
#include "ptx/instrument/bounds_tracker.hpp"
#include "ptx/instrument/preview.hpp"
#include "ptx/instrument/ranges.hpp"

namespace cuvet::ptx::instrument {

// The statements that hand groups of accesses to the function of support/ that judges and records them.
class Suspects {
 public:
  explicit Suspects(Rewriting& function) : statements(function.code), function_(function) {}

  // Starts another abi::Suspect, whose fields follow.
  void add();
  void set(std::string_view type, Bytes field, const std::string& value);
  // Ends with a call for those so far. Gives a 64-bit register that is not 0 if any was wrong.
  std::string examine();

  Statements statements;

 private:
  std::string place() { return function_.code.local_array("cuvet_suspects", count_ * sizeof(abi::Suspect)); }

  Rewriting& function_;
  Bytes count_ = 0;
};

class GroupCheck {
 public:
  GroupCheck(Rewriting& function, ModuleVariables& variables, BoundsTracker& bounds, const Ranges& ranges, Group group);

  [[nodiscard]] const Group& group() const { return group_; }
  // False if the check holds for all inputs.
  [[nodiscard]] bool is_needed() const { return needs_bounds_ || needs_alignment_; }
  [[nodiscard]] unsigned width() const { return width_; }  // of the base, in bits
  // What the check reads besides its base.
  [[nodiscard]] std::vector<Operand> conditions() const;
  [[nodiscard]] bool is_told_by(Preview& preview) const;

  // What the check reads, as registers or immediates.
  struct Inputs {
    std::string base;
    std::string is_made;  // a predicate; empty if the accesses always are
    std::string extent;
    BoundsOperands bounds;
  };
  Inputs inputs(Preview& preview, Statements& statements);

  // A predicate that is false only if the accesses are not made, or are aligned and within their bounds.
  std::string fails(const Inputs& inputs, Statements& statements);
  // The part of that which concerns the bounds; empty if they cannot be left.
  std::string is_outside(const Inputs& inputs, Statements& statements);
  void suspect(const Inputs& inputs, Suspects& suspects);

 private:
  [[nodiscard]] const MemoryAccess& access() const { return group_.access(); }
  [[nodiscard]] const Instruction& instruction() const { return function_.body.instructions[group_.first()]; }
  [[nodiscard]] bool is_within_window() const;
  [[nodiscard]] bool may_leave_bounds(const Ranges& ranges) const;
  [[nodiscard]] bool may_be_misaligned() const;
  std::string base(Preview& preview);
  std::string offset_in_window(const std::string& base, Statements& statements);
  std::string generic_address(const Inputs& inputs, Statements& statements);
  std::size_t describe();

  Rewriting& function_;
  ModuleVariables& variables_;
  BoundsTracker& bounds_;
  Group group_;
  Value pointer_;
  const Variable* object_ = nullptr;  // the variable that the pointer is known to point into
  unsigned width_ = 64;
  bool needs_bounds_ = false, needs_alignment_ = false;
};

}  // namespace cuvet::ptx::instrument
