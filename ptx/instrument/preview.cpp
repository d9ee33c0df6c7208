#include "ptx/instrument/preview.hpp"

namespace cuvet::ptx::instrument {
namespace {

bool is_steady(const Operand& operand) {
  constexpr std::array fixed = {Special::tid, Special::ntid, Special::ctaid, Special::nctaid, Special::laneid};
  switch (operand.kind) {
    case Operand::Kind::reg: return operand.value == 0 && operand.selector.empty();
    case Operand::Kind::immediate: return operand.literal == Literal::integer;
    case Operand::Kind::special: return std::ranges::find(fixed, operand.special) != fixed.end();
    case Operand::Kind::variable: return operand.variable->space != Space::param;
    default: return false;
  }
}

bool loads_own_parameter(const Instruction& load) {
  if (load.operands.size() != 2 || load.operands[1].items.size() != 1) return false;
  const Variable* variable = named_variable(load.operands[1]);
  return variable != nullptr && variable->owner == Variable::Owner::parameters;
}

}  // namespace

BlockAssignments::BlockAssignments(const Body& body, const Block& block) {
  for (Index index = block.begin; index < block.end; ++index) {
    for (const Operand& destination : destinations_of(body.instructions[index])) {
      if (destination.is(Operand::Kind::reg)) by_register_[destination.index].push_back(index);
    }
  }
}

Index BlockAssignments::last(Index reg, Index from, Index until) const {
  const auto found = by_register_.find(reg);
  if (found == by_register_.end()) return no_index;
  const auto next = std::ranges::lower_bound(found->second, until);
  return next != found->second.begin() && next[-1] >= from ? next[-1] : no_index;
}

bool is_pure(const Instruction& instruction) {
  constexpr std::array arithmetic = {Opcode::mov,  Opcode::add,  Opcode::sub, Opcode::mul,  Opcode::mad,  Opcode::div,
                                     Opcode::rem,  Opcode::neg,  Opcode::min, Opcode::max,  Opcode::shl,  Opcode::shr,
                                     Opcode::bfe,  Opcode::and_, Opcode::or_, Opcode::xor_, Opcode::not_, Opcode::cvt,
                                     Opcode::cvta, Opcode::setp, Opcode::selp};
  const auto is_integer = [](Type type) { return kind_of(type) != TypeKind::floating && traits(type).packed == 1; };
  if (instruction.is_guarded() || instruction.operands.size() < 2 || !instruction.operands[0].is(Operand::Kind::reg) ||
      !std::ranges::all_of(instruction.types, is_integer))
    return false;
  if (instruction.opcode == Opcode::ld) return loads_own_parameter(instruction);
  // The constant space is rewritten, and a carry is an operand that has no name.
  return std::ranges::find(arithmetic, instruction.opcode) != arithmetic.end() && !instruction.has(Modifier::cc) &&
         instruction.space() != Space::constant && std::ranges::all_of(sources_of(instruction), is_steady);
}

bool Preview::can_tell(const Operand& operand, Index use) {
  if (!operand.is(Operand::Kind::reg)) return true;
  const Index assignment = assignments_.last(operand.index, point_, use);
  if (assignment != no_index) return can_copy(assignment);
  return use == point_ || function_.body.registers[operand.index].scope == 0;
}

bool Preview::can_copy(Index index) {
  if (const auto known = can_copy_.find(index); known != can_copy_.end()) return known->second;
  const Instruction& instruction = function_.body.instructions[index];
  return can_copy_[index] = is_pure(instruction) &&
                            std::ranges::all_of(sources_of(instruction),
                                                [&](const Operand& source) { return can_tell(source, index); });
}

std::string Preview::of(const Operand& operand, Index use) {
  if (operand.is(Operand::Kind::variable)) return variables_.spell(function_, operand);
  if (!operand.is(Operand::Kind::reg) && !operand.is(Operand::Kind::immediate))
    return std::string(function_.function.module->text(operand.span));
  if (operand.is(Operand::Kind::reg)) {
    const Index assignment = assignments_.last(operand.index, point_, use);
    if (assignment != no_index) return copy(assignment);
    if (const auto found = assumed_.find(operand.index); found != assumed_.end()) return found->second;
  }
  return function_.code.spell(operand);
}

const std::string& Preview::copy(Index index) {
  if (const auto known = copies_.find(index); known != copies_.end()) return known->second;
  const Instruction& instruction = function_.body.instructions[index];
  std::vector<std::string> sources;
  for (const Operand& source : sources_of(instruction))
    sources.push_back((source.negated ? "!" : "") + of(source, index));
  const Type type = function_.body.registers[instruction.operands[0].index].type;
  return copies_[index] = statements_.compute(spelling(type), function_.function.module->text(instruction.mnemonic),
                                              join(sources, ", "));
}

const Operand* Preview::source_of_bounds(const Operand& pointer, Index use) const {
  for (const Operand* source = &pointer;;) {
    if (!function_.provenance.of(*source).root_varies) return source;
    use = assignments_.last(source->index, point_, use);
    if (use == no_index) return source;
    if (!is_pure(function_.body.instructions[use])) return nullptr;
    const Derivation how = function_.provenance.derive({use});
    if (how.kind != Derivation::Kind::copied) return nullptr;
    source = how.first;
  }
}

}  // namespace cuvet::ptx::instrument
