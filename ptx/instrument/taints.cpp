#include "ptx/instrument/taints.hpp"

namespace cuvet::ptx::instrument {
namespace {

// How an instruction's result gets its taint; see abi::TaintStep. With `none` it counts as defined.
enum class Flow : std::uint8_t { none, moved, computed, difference, chosen, logic, shuffled };

Flow flow_of(const Instruction& instruction) {
  const bool is_float =
      kind_of(instruction.type()) == TypeKind::floating || kind_of(instruction.types[1]) == TypeKind::floating;
  switch (instruction.opcode) {
    case Opcode::mov:
    case Opcode::cvta:
    case Opcode::not_:
    case Opcode::prmt:
    case Opcode::shf:
    case Opcode::shr:
    case Opcode::bfe: return Flow::moved;
    case Opcode::cvt: return is_float ? Flow::computed : Flow::moved;
    case Opcode::and_:
    case Opcode::or_: return Flow::logic;
    case Opcode::selp: return instruction.operands.size() == 4 ? Flow::chosen : Flow::none;
    case Opcode::shfl:
      return instruction.has(Modifier::sync) && instruction.operands.size() == 5 ? Flow::shuffled : Flow::none;
    case Opcode::sub: return is_float || instruction.operands.size() != 3 ? Flow::computed : Flow::difference;
    case Opcode::setp: return instruction.operands.size() == 3 ? Flow::computed : Flow::none;
    case Opcode::abs:
    case Opcode::add:
    case Opcode::cos:
    case Opcode::div:
    case Opcode::ex2:
    case Opcode::fma:
    case Opcode::lg2:
    case Opcode::mad:
    case Opcode::max:
    case Opcode::min:
    case Opcode::mul:
    case Opcode::neg:
    case Opcode::popc:
    case Opcode::rcp:
    case Opcode::rem:
    case Opcode::rsqrt:
    case Opcode::shl:
    case Opcode::sin:
    case Opcode::sqrt:
    case Opcode::tanh:
    case Opcode::xor_: return Flow::computed;
    default: return Flow::none;
  }
}

std::vector<const Operand*> registers_read_by(const Instruction& instruction) {
  std::vector<const Operand*> sources;
  for (std::size_t index = 1; index < instruction.operands.size(); ++index) {
    for (const Operand& item : elements(instruction.operands[index])) {
      if (item.is(Operand::Kind::reg)) sources.push_back(&item);
    }
  }
  return sources;
}

Step copy_of(Holder source) { return {.from = {source, source, source}}; }

}  // namespace

Taints::Taints(Rewriting& function, TaintScript& script, const std::vector<bool>& sources)
    : function_(function), script_(script), may_be_tainted_(function.body.registers.size()) {
  const std::vector<Instruction>& all = function.body.instructions;
  const auto may_be_tainted = [this](const Operand* source) { return of(*source) != clean; };
  for (bool changed = true; std::exchange(changed, false);) {
    for (Index index = 0; index < all.size(); ++index) {
      if (!sources[index] &&
          (flow_of(all[index]) == Flow::none || std::ranges::none_of(registers_read_by(all[index]), may_be_tainted)))
        continue;
      for (const Operand& destination : destinations_of(all[index])) {
        if (destination.is(Operand::Kind::reg) && of(destination) == clean)
          may_be_tainted_[destination.index] = changed = true;
      }
    }
  }
}

Holder Taints::of(const Operand& operand) const {
  return operand.is(Operand::Kind::reg) && may_be_tainted_[operand.index] ? holder_of(operand.index) : clean;
}

// A step has three sources, so any further ones are folded into the scratch slot first.
Step Taints::folded(Step::Kind kind, std::vector<Holder> sources) {
  if (sources.empty()) return {};
  for (; sources.size() > 3; sources.erase(sources.begin(), sources.begin() + 2)) {
    script_.add({.kind = kind, .from = {sources[0], sources[1], sources[2]}});
    sources[2] = scratch;
  }
  sources.resize(3, Holder{sources.back()});
  return {.kind = kind, .from = {sources[0], sources[1], sources[2]}};
}

Step Taints::choice(Holder if_true, Holder if_false, Holder also, const Operand& predicate, Statements& statements) {
  if ((if_true == clean && if_false == clean) || !predicate.is(Operand::Kind::reg)) return copy_of(also);
  if (predicate.negated) std::swap(if_true, if_false);
  return {.kind = Step::Kind::chosen,
          .from = {if_true, if_false, also},
          .input = script_.input(function_.code.spell(predicate), 1, statements)};
}

// A predicate that is false decides an `and` alone, and one that is true an `or`. Bits that are set from a constant, or
// masked by a defined register, may be the only ones used.
Step Taints::logic(const Instruction& instruction, Statements& statements) {
  if (instruction.operands.size() != 3) return {};
  const Operand &a = instruction.operands[1], &b = instruction.operands[2];
  const bool is_and = instruction.opcode == Opcode::and_;
  if (instruction.type() != Type::pred) {
    if (is_and && b.is(Operand::Kind::immediate)) return copy_of(of(a));
    return {.kind = Step::Kind::joined, .from = {of(a), of(b)}};
  }
  const auto if_it_matters = [&](const Operand& operand, const Operand& other, Holder also) {
    return choice(is_and ? of(operand) : clean, is_and ? clean : of(operand), also, other, statements);
  };
  script_.add(if_it_matters(a, b, clean));
  return if_it_matters(b, a, scratch);
}

Step Taints::shuffle(const Instruction& instruction, Statements& statements) {
  using Kind = Step::Kind;
  const auto value_of = [&](const Operand& operand) {
    const Value value = function_.provenance.of(operand);
    return !value.may_point() && value.constant ? text("{}", *value.constant & 0xFFFF) : function_.code.spell(operand);
  };
  const std::string lane = statements.integer("and", 32, value_of(instruction.operands[2]), "31");
  const std::string how =
      statements.integer("add", 32, lane, statements.integer("shl", 32, value_of(instruction.operands[3]), "8"));
  Step step{.kind = instruction.has(Modifier::up)     ? Kind::shuffled_up
                    : instruction.has(Modifier::down) ? Kind::shuffled_down
                    : instruction.has(Modifier::bfly) ? Kind::shuffled_across
                                                      : Kind::shuffled_from,
            .from = {of(instruction.operands[1])},
            .offset = immediate_of(how).value_or(0)};
  if (!immediate_of(how)) step.input = script_.input(how, 32, statements), step.size = 4;
  return step;
}

Step Taints::result_of(const Instruction& instruction, Statements& statements) {
  const std::vector<Operand>& operands = instruction.operands;
  std::vector<Holder> sources;
  for (const Operand* source : registers_read_by(instruction)) sources.push_back(of(*source));
  switch (flow_of(instruction)) {
    case Flow::none: break;
    case Flow::moved: return folded(Step::Kind::moved, sources);
    case Flow::computed: return folded(Step::Kind::computed, sources);
    case Flow::difference: return {.kind = Step::Kind::difference, .from = {of(operands[1]), of(operands[2])}};
    case Flow::chosen: return choice(of(operands[1]), of(operands[2]), of(operands[3]), operands[3], statements);
    case Flow::logic: return logic(instruction, statements);
    case Flow::shuffled: return of(operands[1]) == clean ? Step() : shuffle(instruction, statements);
  }
  return {};
}

void Taints::propagate(const Instruction& instruction, Statements& statements) {
  const std::span<const Operand> destinations = destinations_of(instruction);
  if (std::ranges::all_of(destinations, [this](const Operand& destination) { return of(destination) == clean; }))
    return;
  Step step = result_of(instruction, statements);
  for (const Operand& destination : destinations) {
    if (of(destination) != clean) {
      step.to = of(destination);
      script_.add(step);
      step = copy_of(step.to);
    }
    // A shuffle's second destination only says whether the source lane was valid.
    if (instruction.opcode == Opcode::shfl) step = {};
  }
}

std::uint32_t Taints::check_of_use(const Instruction& instruction) {
  return function_.plan.add_check(AccessCheck::Kind::use, {frames_of(function_.function, instruction)});
}

void Taints::use(const Instruction& instruction, Holder holder) {
  if (holder != clean) script_.add({.kind = Step::Kind::used, .from = {holder}, .check = check_of_use(instruction)});
}

}  // namespace cuvet::ptx::instrument
