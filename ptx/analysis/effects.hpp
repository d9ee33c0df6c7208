// What an instruction does to registers and memory, as far as the analyses need to know.
#pragma once

#include <span>

#include "ptx/ir.hpp"

namespace cuvet::ptx {

struct Effects {
  enum class Kind : std::uint8_t {
    compute,  // touches no memory that has an address
    load,
    store,
    atomic,
    copy,    // cp.async and its bulk forms: `operands[2]` bytes from its second address to its first
    tile,    // wmma: loads or stores a tile at its address
    opaque,  // has an address operand that it may read, write or merely prefetch
  };

  Kind kind = Kind::compute;
  const Operand* address = nullptr;  // the first
  const Operand* result = nullptr;   // the registers that it may write
  bool synchronises = false;         // other threads' writes may be seen after it
};

Effects effects_of(const Instruction& instruction);

// The operands that an instruction assigns, a call's results included.
std::span<const Operand> destinations_of(const Instruction& instruction);

// The space of one of an instruction's addresses. Distributed shared memory counts as shared.
Space space_of(const Instruction& instruction, const Operand& address);

// The parts of `call (results), callee, (arguments)`.
struct CallParts {
  std::span<const Operand> results, arguments;
  const Function* callee = nullptr;  // as declared; null for a call through a pointer
};

CallParts parts_of_call(const Instruction& call);

// The functions that the driver supplies to any module. They neither write the program's device memory nor keep an
// address.
bool is_harmless_builtin(const Function* function);

// The registers of an operand that may be a vector or a pair.
inline std::span<const Operand> elements(const Operand& operand) {
  return operand.is(Operand::Kind::vector) || operand.is(Operand::Kind::pair) ? std::span(operand.items)
                                                                              : std::span(&operand, 1);
}

// What a load or a store names directly, as in `ld.param.u32 %r1, [name+4]`; else null.
inline const Variable* named_variable(const Operand& address) { return address.items[0].variable; }

inline bool is_kernel_parameter(const Variable& variable, const Function& kernel) {
  return variable.index < kernel.parameters.size() && &variable == &kernel.parameters[variable.index];
}

}  // namespace cuvet::ptx
