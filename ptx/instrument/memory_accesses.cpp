#include "ptx/instrument/memory_accesses.hpp"

#include "ptx/instrument/refusal.hpp"

namespace cuvet::ptx::instrument {
namespace {

[[noreturn]] void refuse(const Instruction& instruction) {
  throw Refusal(text("use the instruction `{}`", spelling(instruction.opcode)));
}

const Operand& operand(const Instruction& instruction, std::size_t index) {
  if (index >= instruction.operands.size()) refuse(instruction);
  return instruction.operands[index];
}

MemoryAccess access_at(const Instruction& instruction, std::size_t index, Space space, Bytes size) {
  const Operand& address = operand(instruction, index);
  if (!address.is(Operand::Kind::address) || address.items.size() != 1 || size == 0) refuse(instruction);
  return {.address = &address, .space = space, .element = size, .alignment = size, .size = size};
}

MemoryAccess reading(MemoryAccess access) {
  access.reads = true;
  return access;
}

MemoryAccess writing(MemoryAccess access) {
  access.writes = true;
  return access;
}

MemoryAccess typed(const Instruction& instruction, std::size_t index) {
  const Bytes element = size_of(instruction.type());
  MemoryAccess access = access_at(instruction, index, instruction.space(), element * instruction.vector);
  access.element = element;
  return access;
}

// Gives an access the size that an immediate or a register holds.
MemoryAccess sized_by(MemoryAccess access, const Operand& size) {
  access.size = size.is(Operand::Kind::immediate) ? size.value : 0;
  if (size.is(Operand::Kind::reg)) access.count = &size, access.count_bits = 8;
  return access;
}

// cp.async [to], [from], size{, bytes to read | whether to read none}{, cache policy}
std::vector<MemoryAccess> asynchronous_copy(const Instruction& instruction, const Body& body) {
  const Bytes size = operand(instruction, 2).value;
  MemoryAccess from = reading(access_at(instruction, 1, instruction.spaces[1], size));
  if (instruction.operands.size() > (instruction.has(Modifier::l2_cache_hint) ? 4U : 3U)) {
    const Operand& limit = instruction.operands[3];
    if (limit.is(Operand::Kind::reg) && body.registers[limit.index].type == Type::pred) {
      from.skipped_if = &limit;
    } else {
      from = sized_by(from, limit);
    }
  }
  return {from, writing(access_at(instruction, 0, instruction.spaces[0], size))};
}

std::vector<MemoryAccess> bulk_copy(const Instruction& instruction) {
  constexpr Bytes unit = 16;
  const Operand& size = operand(instruction, 2);
  return {sized_by(reading(access_at(instruction, 1, instruction.spaces[1], unit)), size),
          sized_by(writing(access_at(instruction, 0, instruction.spaces[0], unit)), size)};
}

// A matrix of wmma.load or wmma.store spans all its rows or columns but the last, a stride apart, and then the last.
MemoryAccess warp_matrix(const Instruction& instruction, std::size_t index) {
  const MatrixShape& shape = instruction.shape;
  Bytes lines = instruction.has(Modifier::b) ? shape.k : shape.m;
  Bytes length = instruction.has(Modifier::a) ? shape.k : shape.n;
  if (instruction.has(Modifier::col)) std::swap(lines, length);
  const Bytes bits = bits_of(instruction.type());
  if (lines == 0) refuse(instruction);

  MemoryAccess access = access_at(instruction, index, instruction.space(), size_of(instruction.type()));
  const Operand* stride = instruction.operands.size() > 2 ? &instruction.operands[2] : nullptr;
  if (stride != nullptr && stride->is(Operand::Kind::reg)) {
    access.size = length * bits / 8, access.count = stride, access.count_bits = (lines - 1) * bits;
  } else {
    access.size = ((lines - 1) * (stride != nullptr ? stride->value : length) + length) * bits / 8;
  }
  return access;
}

// In ldmatrix and stmatrix, a lane gives the address of one row of 16 bytes.
MemoryAccess matrix_row(const Instruction& instruction, std::size_t index) {
  MemoryAccess access = access_at(instruction, index, instruction.space(), 16);
  const unsigned matrices = instruction.has(Modifier::x4) ? 4 : instruction.has(Modifier::x2) ? 2 : 1;
  access.lanes = std::min(32U, matrices * (instruction.shape.n == 16 && instruction.shape.m == 16 ? 16 : 8));
  return access;
}

MemoryAccess barrier_object(const Instruction& instruction) {
  const bool has_result = !operand(instruction, 0).is(Operand::Kind::address);
  return reading(writing(access_at(instruction, has_result ? 1 : 0, instruction.space(), 8)));
}

std::vector<MemoryAccess> all_accesses(const Instruction& instruction, const Body& body) {
  switch (instruction.opcode) {
    case Opcode::ld:
    case Opcode::ldu: return {reading(typed(instruction, 1))};
    case Opcode::st: return {writing(typed(instruction, 0))};
    case Opcode::atom: return {reading(writing(typed(instruction, 1)))};
    case Opcode::red: return {reading(writing(typed(instruction, 0)))};
    case Opcode::cp_async: return asynchronous_copy(instruction, body);
    case Opcode::cp_async_bulk:
    case Opcode::cp_reduce_async_bulk: return bulk_copy(instruction);
    case Opcode::wmma_load: return {reading(warp_matrix(instruction, 1))};
    case Opcode::wmma_store: return {writing(warp_matrix(instruction, 0))};
    case Opcode::ldmatrix: return {reading(matrix_row(instruction, 1))};
    case Opcode::stmatrix: return {writing(matrix_row(instruction, 0))};

    case Opcode::cp_async_mbarrier_arrive:
    case Opcode::mbarrier_init:
    case Opcode::mbarrier_inval:
    case Opcode::mbarrier_expect_tx:
    case Opcode::mbarrier_complete_tx:
    case Opcode::mbarrier_arrive:
    case Opcode::mbarrier_arrive_drop:
    case Opcode::mbarrier_test_wait:
    case Opcode::mbarrier_try_wait: return {barrier_object(instruction)};

    // Hints touch nothing, and the hardware keeps a texture's or a surface's coordinates inside it.
    case Opcode::prefetch:
    case Opcode::prefetchu:
    case Opcode::cp_async_bulk_prefetch:
    case Opcode::applypriority:
    case Opcode::discard:
    case Opcode::createpolicy:
    case Opcode::fence:
    case Opcode::tex:
    case Opcode::tld4:
    case Opcode::txq:
    case Opcode::suld:
    case Opcode::sust:
    case Opcode::sured:
    case Opcode::suq: return {};

    // These hand registers to hardware that works in the background, so no call may lie among them.
    case Opcode::wgmma_mma_async:
    case Opcode::setmaxnreg:
    // More registers could overflow a stack whose size the compiler does not know.
    case Opcode::alloca: refuse(instruction);

    default:
      if (std::ranges::any_of(instruction.operands, [](const Operand& o) { return o.is(Operand::Kind::address); })) {
        refuse(instruction);
      }
      return {};
  }
}

}  // namespace

std::vector<MemoryAccess> accesses_of(const Instruction& instruction, const Body& body) {
  std::vector<MemoryAccess> accesses = all_accesses(instruction, body);
  std::erase_if(accesses, [](const MemoryAccess& access) {
    return access.space == Space::param || (access.size == 0 && access.count == nullptr);
  });
  return accesses;
}

std::string is_made(Statements& statements, FunctionText& code, const Instruction& instruction,
                    const MemoryAccess& access, const ValueOf& value_of) {
  std::string result;
  const auto require = [&](Index predicate, bool value) {
    result = statements.both(
        result, statements.compute("pred", value ? "mov.pred" : "not.pred", value_of(operand_of(predicate))));
  };
  if (instruction.is_guarded()) require(instruction.guard, !instruction.guard_negated);
  if (access.skipped_if != nullptr) require(access.skipped_if->index, access.skipped_if->negated);
  if (access.lanes == 32) return result;
  const std::string lane = code.invariant("b32", "mov.u32", "%laneid");
  return statements.both(result, statements.compute("pred", "setp.lt.u32", text("{}, {}", lane, access.lanes)));
}

std::string span_of(Statements& statements, const MemoryAccess& access, const ValueOf& value_of) {
  if (access.count == nullptr) return text("{}", access.size);
  const std::string bits =
      statements.compute("b64", "mul.wide.u32", text("{}, {}", value_of(*access.count), access.count_bits));
  return statements.compute("b64", "add.s64",
                            text("{}, {}", statements.compute("b64", "shr.u64", bits + ", 3"), access.size));
}

}  // namespace cuvet::ptx::instrument
