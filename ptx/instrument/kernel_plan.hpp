// What the rewritten functions of one kernel share: the added parameter, the origins of pointers, and the checks.
#pragma once

#include <map>

#include "model/instrumented_kernel.hpp"
#include "ptx/instrument/provenance.hpp"
#include "ptx/program.hpp"

namespace cuvet::ptx::instrument {

// The parameter that is added to the kernel. A device function gets the kernel's by address, at the start of its own,
// which goes on with the thread's state under --thorough, and the bounds of the words that it uses as pointers.
inline constexpr std::string_view added_parameter = "cuvet_launch";

class KernelPlan {
 public:
  KernelPlan(const Program& program, bool thorough, std::vector<Slot> layout);

  [[nodiscard]] bool is_thorough() const { return thorough_; }

  [[nodiscard]] const Program& program() const { return program_; }
  // The definition of a variable. Throws Refusal if no module has one.
  [[nodiscard]] const Variable& definition(const Variable& variable) const;
  [[nodiscard]] std::string name_of(const Function& function) const;

  // Where a word of one of the kernel's parameters lies among its arguments.
  [[nodiscard]] Bytes offset_of(const Root& word) const {
    return layout_.at(word.variable->index).offset + word.word.value();
  }
  // Where a pointer with this root came from.
  [[nodiscard]] PointerOrigin origin_of(const Root& root, const Function& user) const;
  // The tag of an abi::Bounds, without flags.
  std::uint64_t tag_of(const PointerOrigin& origin);

  // Places in the kernel's added parameter.
  Bytes place_of_argument(Bytes offset);
  Bytes place_of_variable(const Variable& definition, bool has_copy);

  // The words of a device function's parameters for which its callers pass bounds, in order.
  std::vector<Root>& passed_bounds(const Function& function) { return passed_bounds_[&function]; }

  [[nodiscard]] Bytes place_of_passed_bounds(std::size_t index) const;

  // Adds a check with one member, and returns its number.
  std::uint32_t add_check(AccessCheck::Kind kind, AccessSite site, Bytes size = 0, PointerOrigin origin = {});

  InstrumentedKernel result;

 private:
  Bytes reserve(Bytes size);

  const Program& program_;
  const bool thorough_;
  const std::vector<Slot> layout_;
  std::map<PointerOrigin, std::uint64_t> origins_;
  std::map<Bytes, Bytes> argument_places_;
  std::map<const Variable*, Bytes> variable_places_;
  std::map<const Function*, std::vector<Root>> passed_bounds_;
};

}  // namespace cuvet::ptx::instrument
