#include "ptx/instrument/taints.hpp"

#include "model/instrumented_abi.hpp"
#include "ptx/instrument/memory_accesses.hpp"

namespace cuvet::ptx::instrument {
namespace {

enum class Flow : std::uint8_t {
  none,        // the result counts as defined
  moved,       // bits are moved; the result is tainted if all the sources are
  computed,    // the result is tainted if any source is
  difference,  // the same, unless one value is taken from a sum that it tainted, as in an exclusive scan
  chosen,
  logic,
  shuffled
};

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

std::string or_clean(const std::string& taint) { return taint.empty() ? "0" : taint; }

// The lower of two taints that is set. In a scan, that is the taint of the first unwritten element.
std::string either(Statements& statements, const std::string& a, const std::string& b) {
  if (a.empty() || b.empty()) return a + b;
  const std::string below_a = statements.compute("b64", "sub.u64", a + ", 1"),
                    below_b = statements.compute("b64", "sub.u64", b + ", 1");
  return statements.compute("b64", "add.u64",
                            statements.compute("b64", "min.u64", text("{}, {}", below_a, below_b)) + ", 1");
}

std::string marked_computed(Statements& statements, const std::string& taint) {
  if (taint.empty()) return {};
  std::string result = statements.compute("b64", "mov.b64", taint);
  statements.emit("@{} or.b64 {}, {}, {:#x};", statements.compute("pred", "setp.ne.u64", taint + ", 0"), result, result,
                  abi::Taint::computed);
  return result;
}

}  // namespace

Taints::Taints(Rewriting& function, const std::vector<bool>& sources)
    : function_(function), registers_(function.body.registers.size()) {
  const std::vector<Instruction>& all = function.body.instructions;
  for (bool changed = true; changed;) {
    changed = false;
    for (Index index = 0; index < all.size(); ++index) {
      const auto may_be_tainted = [this](const Operand* source) { return !of(*source).empty(); };
      if (!sources[index] &&
          (flow_of(all[index]) == Flow::none || std::ranges::none_of(registers_read_by(all[index]), may_be_tainted)))
        continue;
      for (const Operand& destination : destinations_of(all[index])) {
        if (!destination.is(Operand::Kind::reg) || !of(destination).empty()) continue;
        registers_[destination.index] = function.code.new_register("b64");
        function.code.at_start(text("mov.b64 {}, 0;\n", of(destination)));
        changed = true;
      }
    }
  }
}

std::string Taints::of(const Operand& operand) const {
  return operand.is(Operand::Kind::reg) ? registers_[operand.index] : std::string();
}

std::string Taints::of_guard(const Instruction& instruction) const {
  return instruction.is_guarded() ? registers_[instruction.guard] : std::string();
}

// A predicate that is false decides an `and` alone, and one that is true an `or`. Bits that are set from a constant, or
// masked by a defined register, may be the only ones used.
std::string Taints::logic(Statements& statements, const Instruction& instruction) {
  if (instruction.operands.size() != 3) return {};
  const Operand &a = instruction.operands[1], &b = instruction.operands[2];
  const bool is_and = instruction.opcode == Opcode::and_;
  if (instruction.type() != Type::pred) {
    if (is_and && b.is(Operand::Kind::immediate)) return of(a);
    if (of(a).empty() || of(b).empty()) return {};
    // Fields that are shifted and joined are only moved.
    const std::string both = statements.compute("b64", "min.u64", text("{}, {}", of(a), of(b)));
    return statements.compute("b64", "and.b64", text("{}, {:#x}", both, ~abi::Taint::computed));
  }
  const auto if_it_matters = [&](const Operand& operand, const Operand& other) -> std::string {
    if (of(operand).empty() || !other.is(Operand::Kind::reg)) return {};
    const std::string choices = is_and != other.negated ? of(operand) + ", 0" : "0, " + of(operand);
    return statements.compute("b64", "selp.b64", text("{}, {}", choices, function_.code.spell(other)));
  };
  const std::string first = if_it_matters(a, b);
  return either(statements, first, if_it_matters(b, a));
}

std::string Taints::shuffle(Statements& statements, const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  FunctionText& code = function_.code;
  const std::string low = code.new_register("b32"), high = code.new_register("b32");
  // Each lane's taint is needed, even where this lane's source has none.
  statements.emit("mov.b64 {{{}, {}}}, {};", low, high,
                  statements.compute("b64", "mov.b64", or_clean(of(operands[1]))));
  for (const std::string& half : {low, high}) {
    statements.emit("{} {}, {}, {}, {}, {};", function_.function.module->text(instruction.mnemonic), half, half,
                    code.spell(operands[2]), code.spell(operands[3]), code.spell(operands[4]));
  }
  return statements.compute("b64", "mov.b64", text("{{{}, {}}}", low, high));
}

std::string Taints::result_of(Statements& statements, const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  const std::vector<const Operand*> sources = registers_read_by(instruction);
  std::string taint;
  switch (const Flow flow = flow_of(instruction)) {
    case Flow::none: return {};
    case Flow::logic: return logic(statements, instruction);
    case Flow::shuffled: return of(operands[1]).empty() ? "" : shuffle(statements, instruction);
    case Flow::moved:
      for (const Operand* source : sources) {
        if (of(*source).empty()) return {};
        taint = taint.empty() ? of(*source) : statements.compute("b64", "min.u64", text("{}, {}", taint, of(*source)));
      }
      return taint;
    case Flow::chosen:
      taint = statements.compute("b64", "selp.b64",
                                 text("{}, {}, {}{}", or_clean(of(operands[1])), or_clean(of(operands[2])),
                                      operands[3].negated ? "!" : "", function_.code.spell(operands[3])));
      return either(statements, taint, of(operands[3]));
    case Flow::computed:
    case Flow::difference:
      for (const Operand* source : sources) taint = either(statements, taint, of(*source));
      taint = marked_computed(statements, taint);
      if (flow == Flow::computed || of(operands[1]).empty() || of(operands[2]).empty()) return taint;
  }
  const std::string differs = statements.compute("b64", "xor.b64", text("{}, {}", of(operands[1]), of(operands[2])));
  const std::string cancels =
      statements.compute("pred", "setp.eq.u64", statements.compute("b64", "shl.b64", differs + ", 1") + ", 0");
  return statements.compute("b64", "selp.b64", text("0, {}, {}", taint, cancels));
}

void Taints::propagate(Statements& statements, const Instruction& instruction) {
  const std::span<const Operand> destinations = destinations_of(instruction);
  if (std::ranges::all_of(destinations, [this](const Operand& destination) { return of(destination).empty(); })) return;
  const std::string taint = or_clean(result_of(statements, instruction));
  for (const Operand& destination : destinations) {
    // A shuffle's second destination only says whether the source lane was valid.
    const bool has_it = instruction.opcode != Opcode::shfl || &destination == destinations.data();
    if (!of(destination).empty()) statements.emit("mov.b64 {}, {};", of(destination), has_it ? taint : "0");
  }
}

void Taints::use(Statements& statements, const Instruction& instruction, const std::string& taint,
                 bool only_if_computed) {
  if (taint.empty()) return;
  Statements report(function_.code);
  // The mark of a computed value is the sign bit.
  report.skip_rest(
      text("@{} ", report.compute("pred", only_if_computed ? "setp.ge.s64" : "setp.eq.s64", taint + ", 0")));
  const std::string check =
      function_.plan.add_check(AccessCheck::Kind::use, {frames_of(function_.function, instruction)});
  report.emit("{}", call_of("cuvet_uses", {{"b64", function_.thread()}, {"b64", taint}, {"b32", check}}));
  statements.emit("{}", report.finish());
}

}  // namespace cuvet::ptx::instrument
