// Which bytes an instruction reads and writes.
#pragma once

#include <functional>

#include "ptx/analysis/effects.hpp"
#include "ptx/instrument/function_text.hpp"

namespace cuvet::ptx::instrument {

struct MemoryAccess {
  const Operand* address = nullptr;  // [base + offset]
  Space space = Space::generic;
  bool reads = false, writes = false;
  Bytes element = 1, alignment = 1;

  // The access spans `size` bytes, and `count_bits` more bits for each unit in the register `count`.
  Bytes size = 0;
  const Operand* count = nullptr;
  Bytes count_bits = 0;

  const Operand* skipped_if = nullptr;  // a predicate
  unsigned lanes = 32;                  // only so many of a warp's lanes give an address

  [[nodiscard]] const Operand& base() const { return address->items.front(); }
};

// Parameters are not included. Throws Refusal for an instruction whose accesses cannot be told.
std::vector<MemoryAccess> accesses_of(const Instruction& instruction, const Body& body);

// Gives a register or an immediate that holds an operand's value.
using ValueOf = std::function<std::string(const Operand&)>;

// A predicate that holds in a thread that makes the access; empty if every thread does.
std::string is_made(Statements& statements, FunctionText& code, const Instruction& instruction,
                    const MemoryAccess& access, const ValueOf& value_of);
// The bytes that the access spans, as a 64-bit register or an immediate.
std::string span_of(Statements& statements, const MemoryAccess& access, const ValueOf& value_of);

inline bool is_atomic(const Instruction& instruction) {
  return instruction.opcode == Opcode::atom || instruction.opcode == Opcode::red;
}

inline Operand operand_of(Index reg) { return {.kind = Operand::Kind::reg, .index = reg}; }

}  // namespace cuvet::ptx::instrument
