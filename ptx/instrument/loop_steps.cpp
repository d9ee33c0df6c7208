#include "ptx/instrument/loop_steps.hpp"

namespace cuvet::ptx::instrument {

bool LoopSteps::is_invariant(const Operand& operand, Index use) {
  if (!operand.is(Operand::Kind::reg)) return true;
  const Index index = assignments_.last(operand.index, block_.begin, use);
  if (index == no_index)
    return assignments_.last(operand.index, use, block_.end) == no_index && first_turn_.can_tell(operand, use);
  if (const auto known = is_invariant_.find(index); known != is_invariant_.end()) return known->second;
  const Instruction& instruction = function_.body.instructions[index];
  return is_invariant_[index] = is_pure(instruction) &&
                                std::ranges::all_of(sources_of(instruction),
                                                    [&](const Operand& source) { return is_invariant(source, index); });
}

std::string LoopSteps::combine(std::string_view operation, const std::string& a, const std::string& b) {
  return statements_.integer(operation, 64, a, b);
}

std::string LoopSteps::first_in_64_bits(const Operand& operand, Index use, Type type) {
  return statements_.resized(first_turn_.of(operand, use), bits_of(type), 64,
                             kind_of(type) == TypeKind::signed_integer);
}

std::string LoopSteps::widen(const std::string& first, const std::string& step, bool is_signed) {
  widened.push_back({statements_.resized(first, 32, 64, is_signed), statements_.resized(step, 32, 64), is_signed});
  return widened.back().step;
}

// A counter ends a turn as it began it, plus or minus values that are invariant.
LoopSteps::Step LoopSteps::step_of_counter(Index reg) {
  if (const auto known = counters.find(reg); known != counters.end()) return known->second;
  if (function_.bits_of_register(reg) < 32 || function_.body.registers[reg].scope != 0) return {};
  std::string step = "0";
  Index source = reg;
  for (Index index = block_.end; (index = assignments_.last(source, block_.begin, index)) != no_index;) {
    const Instruction& instruction = function_.body.instructions[index];
    if (!is_pure(instruction) || instruction.has(Modifier::sat)) return {};
    const Operand *carried = &instruction.operands[1], *added = &instruction.operands.back();
    if (instruction.opcode == Opcode::add && is_invariant(*carried, index)) std::swap(carried, added);
    if (!carried->is(Operand::Kind::reg)) return {};
    source = carried->index;
    if (instruction.opcode == Opcode::mov) continue;
    if ((instruction.opcode != Opcode::add && instruction.opcode != Opcode::sub) || !is_invariant(*added, index))
      return {};
    step = combine(instruction.opcode == Opcode::add ? "add" : "sub", step,
                   first_in_64_bits(*added, index, instruction.type()));
  }
  return source == reg ? Step(counters[reg] = step) : std::nullopt;
}

LoopSteps::Step LoopSteps::step_of_product(Index index) {
  const Instruction& instruction = function_.body.instructions[index];
  const Operand *varying = &instruction.operands[1], *factor = &instruction.operands[2];
  if (instruction.opcode != Opcode::shl && is_invariant(*varying, index)) std::swap(varying, factor);
  Step step = step_of(*varying, index);
  if (!step || !is_invariant(*factor, index) || instruction.has(Modifier::hi)) return {};
  if (instruction.opcode == Opcode::shl) return combine("shl", *step, first_turn_.of(*factor, index));
  if (instruction.has(Modifier::wide) && !is_invariant(*varying, index))
    step = widen(first_turn_.of(*varying, index), *step, kind_of(instruction.type()) == TypeKind::signed_integer);
  return combine("mul.lo", *step, first_in_64_bits(*factor, index, instruction.type()));
}

LoopSteps::Step LoopSteps::step_of_result(Index index) {
  const Instruction& instruction = function_.body.instructions[index];
  const auto is_narrow = [](Type type) { return bits_of(type) < 32; };
  if (!is_pure(instruction) || instruction.has(Modifier::sat) || std::ranges::any_of(instruction.types, is_narrow))
    return {};
  const std::vector<Operand>& operands = instruction.operands;
  const bool is_product =
      instruction.opcode == Opcode::mul || instruction.opcode == Opcode::mad || instruction.opcode == Opcode::shl;
  Step first = !is_product ? step_of(operands[1], index) : operands.size() >= 3 ? step_of_product(index) : std::nullopt;
  if (!first) return {};

  switch (instruction.opcode) {
    case Opcode::mov:
    case Opcode::cvta:
    case Opcode::mul:
    case Opcode::shl: return first;
    case Opcode::neg:
    case Opcode::not_: return combine("sub", "0", *first);
    case Opcode::add:
    case Opcode::sub:
    case Opcode::mad: {
      Step last = step_of(operands.back(), index);
      return last ? Step(combine(instruction.opcode == Opcode::sub ? "sub" : "add", *first, *last)) : last;
    }
    case Opcode::cvt:
      if (function_.bits_of_register(operands[0].index) != bits_of(instruction.type())) return {};
      if (bits_of(instruction.types[0]) <= bits_of(instruction.types[1])) return first;
      return widen(first_turn_.of(operands[1], index), *first,
                   kind_of(instruction.types[1]) == TypeKind::signed_integer);
    case Opcode::or_: {
      // The compiler adds to an unrolled loop's counter by setting bits that it knows to be clear.
      const Value counter = function_.provenance.of(operands[1]);
      const bool adds = !counter.may_point() && operands.back().is(Operand::Kind::immediate) &&
                        operands.back().value >> std::min(counter.low_zeros, 31U) == 0;
      return adds ? first : std::nullopt;
    }
    default: return {};
  }
}

LoopSteps::Step LoopSteps::step_of(const Operand& operand, Index use) {
  if (is_invariant(operand, use)) return "0";
  const Index index = assignments_.last(operand.index, block_.begin, use);
  if (index == no_index) return step_of_counter(operand.index);
  if (const auto known = steps_.find(index); known != steps_.end()) return known->second;
  return steps_[index] = step_of_result(index);
}

}  // namespace cuvet::ptx::instrument
