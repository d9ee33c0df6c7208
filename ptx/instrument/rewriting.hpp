// One function on its way through the passes.
#pragma once

#include "ptx/instrument/kernel_plan.hpp"
#include "ptx/instrument/memory_accesses.hpp"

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

  // For --thorough: the generic address of the thread's state, which lies in the kernel's local memory.
  std::string thread();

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
  std::string thread_;
};

// A call of a function of support/. Each argument is a type and a value; the result's words go to `results`.
struct CallArgument {
  std::string_view type;
  std::string value;
};
std::string call_of(std::string_view function, std::initializer_list<CallArgument> arguments,
                    std::initializer_list<std::string> results = {});

// Where an instruction comes from. Without line information that is only its function.
Frames frames_of(const Function& function, const Instruction& instruction);

}  // namespace cuvet::ptx::instrument
