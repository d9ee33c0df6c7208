#include "ptx/instrument/ranges.hpp"

#include <bit>

namespace cuvet::ptx::instrument {
namespace {

using MaybeRange = std::optional<Range>;

MaybeRange between(std::int64_t low, std::int64_t high, bool is_offset = false) {
  if (!std::in_range<std::int32_t>(low) || !std::in_range<std::int32_t>(high)) return {};
  return Range{low, high, is_offset};
}

MaybeRange of_bits(std::int64_t count) {
  return count < 32 ? between(0, (std::int64_t{1} << count) - 1) : std::nullopt;
}

MaybeRange plus(const MaybeRange& a, const MaybeRange& b) {
  if (!a || !b || (a->is_offset && b->is_offset)) return {};
  return between(a->low + b->low, a->high + b->high, a->is_offset || b->is_offset);
}

MaybeRange times(const MaybeRange& a, const MaybeRange& b) {
  if (!a || !b) return {};
  const auto [low, high] = std::minmax({a->low * b->low, a->low * b->high, a->high * b->low, a->high * b->high});
  return between(low, high);
}

}  // namespace

Ranges::Ranges(const Rewriting& function) : registers_(function.body.registers.size()) {
  for (const auto& limit : {function.function.maxntid, function.function.reqntid}) {
    if (limit) most_threads_ = static_cast<std::int64_t>(std::min<std::uint64_t>(limit->value.volume(), 1024));
  }
  for (const Instruction& instruction : function.body.instructions) {
    if (destinations_of(instruction).size() != 1 || instruction.is_guarded()) continue;
    const Operand& destination = instruction.operands[0];
    if (destination.is(Operand::Kind::reg) && function.provenance.assignments(destination.index).size() == 1)
      registers_[destination.index] = result_of(instruction);
  }
}

MaybeRange Ranges::of(const Operand& operand) const {
  switch (operand.kind) {
    case Operand::Kind::reg: return operand.value == 0 ? registers_[operand.index] : std::nullopt;
    case Operand::Kind::immediate: return between(operand.offset(), operand.offset());
    case Operand::Kind::variable: return between(operand.offset(), operand.offset(), true);
    case Operand::Kind::special:
      if (operand.special == Special::tid) return between(0, most_threads_ - 1);
      return operand.special == Special::laneid ? between(0, 31) : std::nullopt;
    default: return {};
  }
}

MaybeRange Ranges::number(const Operand& operand) const {
  const MaybeRange range = of(operand);
  return range && !range->is_offset ? range : std::nullopt;
}

// A number that is not negative means the same to signed and to unsigned instructions.
MaybeRange Ranges::natural(const Operand& operand) const {
  const MaybeRange range = number(operand);
  return range && range->low >= 0 ? range : std::nullopt;
}

MaybeRange Ranges::product(const Instruction& instruction) const {
  const Operand &a = instruction.operands[1], &b = instruction.operands[2];
  if (instruction.opcode == Opcode::shl) {
    const MaybeRange bits = natural(b);
    return bits && bits->high < 31 ? times(number(a), between(1 << bits->low, 1 << bits->high)) : std::nullopt;
  }
  if (instruction.has(Modifier::hi)) return {};
  return instruction.has(Modifier::wide) ? times(natural(a), natural(b)) : times(number(a), number(b));
}

MaybeRange Ranges::conversion(const Instruction& instruction) const {
  const Type from = instruction.types[1];
  if (kind_of(from) == TypeKind::floating) return {};
  const MaybeRange source = of(instruction.operands[1]);
  if (bits_of(from) < 32) return kind_of(from) == TypeKind::unsigned_integer ? of_bits(bits_of(from)) : std::nullopt;
  return source && source->low >= 0 ? source : std::nullopt;
}

// Instructions whose result may be small whatever one operand is.
MaybeRange Ranges::reduction(const Instruction& instruction) const {
  const MaybeRange a = natural(instruction.operands[1]), b = natural(instruction.operands[2]);
  const bool is_unsigned = kind_of(instruction.type()) != TypeKind::signed_integer;
  switch (instruction.opcode) {
    case Opcode::min:
      if (!is_unsigned && !(a && b)) return {};
      [[fallthrough]];
    case Opcode::and_: return a || b ? between(0, std::min((a ? a : b)->high, (b ? b : a)->high)) : std::nullopt;
    case Opcode::or_:
    case Opcode::xor_:
      if (!a || !b) return {};
      return of_bits(static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(a->high | b->high))));
    case Opcode::shr:
      if (!b || b->high >= bits_of(instruction.type())) return {};
      if (a) return between(a->low >> b->high, a->high >> b->low);
      return is_unsigned ? of_bits(bits_of(instruction.type()) - b->low) : std::nullopt;
    case Opcode::rem: return b && b->low > 0 && (a || is_unsigned) ? between(0, b->high - 1) : std::nullopt;
    default: return {};
  }
}

MaybeRange Ranges::result_of(const Instruction& instruction) const {
  const std::vector<Operand>& operands = instruction.operands;
  const Type type = instruction.type();
  if (kind_of(type) == TypeKind::floating || traits(type).packed != 1 || instruction.has(Modifier::sat)) return {};
  if (instruction.opcode == Opcode::ld)
    return kind_of(type) == TypeKind::unsigned_integer ? of_bits(bits_of(type)) : std::nullopt;
  if (bits_of(type) < 32 || operands.size() < 2) return {};

  switch (instruction.opcode) {
    case Opcode::mov: return of(operands[1]);
    case Opcode::cvta: return number(operands[1]) ? std::nullopt : of(operands[1]);
    case Opcode::cvt: return conversion(instruction);
    default: break;
  }
  if (operands.size() < 3) return {};
  switch (instruction.opcode) {
    case Opcode::add: return plus(of(operands[1]), of(operands[2]));
    case Opcode::sub: return plus(of(operands[1]), times(number(operands[2]), between(-1, -1)));
    case Opcode::mul:
    case Opcode::shl: return product(instruction);
    case Opcode::mad: return plus(product(instruction), of(operands.back()));
    default: return reduction(instruction);
  }
}

}  // namespace cuvet::ptx::instrument
