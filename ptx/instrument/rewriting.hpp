// One function on its way through the passes.
#pragma once

#include "ptx/instrument/kernel_plan.hpp"
#include "ptx/instrument/memory_accesses.hpp"
#include "ptx/instrument/support.hpp"
#include "ptx/instrument/thread_state.hpp"

namespace cuvet::ptx::instrument {

struct Rewriting {
  Rewriting(const Function& of, KernelPlan& in);

  [[nodiscard]] const std::vector<MemoryAccess>& accesses(const Instruction& instruction) const {
    return accesses_[static_cast<std::size_t>(&instruction - body.instructions.data())];
  }
  [[nodiscard]] unsigned bits_of_register(Index reg) const { return bits_of(body.registers[reg].type); }

  // The generic address of the kernel's added parameter.
  std::string launch() {
    if (!function.is_kernel) return code.invariant("b64", "ld.param.u64", text("[{}]", added_parameter));
    return code.invariant("b64", "cvta.param.u64", code.invariant("b64", "mov.b64", std::string(added_parameter)));
  }

  // For --thorough.
  const ThreadState& thread();

  // A word of the kernel's added parameter.
  std::string launch_word(Bytes place) {
    if (function.is_kernel) return own_word(place);
    return code.invariant("b64", "ld.u64", text("[{}+{}]", launch(), place));
  }

  // A word of this function's added parameter.
  std::string own_word(Bytes place) {
    return code.invariant("b64", "ld.param.u64", text("[{}+{}]", added_parameter, place));
  }

  const Function& function;
  const Body& body;
  KernelPlan& plan;
  const Provenance provenance;
  FunctionText code;

 private:
  std::vector<std::vector<MemoryAccess>> accesses_;
  std::optional<ThreadState> thread_;
};

// Where an instruction comes from. Without line information that is only its function.
Frames frames_of(const Function& function, const Instruction& instruction);

}  // namespace cuvet::ptx::instrument
