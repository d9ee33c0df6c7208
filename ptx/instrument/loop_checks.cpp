#include "ptx/instrument/loop_checks.hpp"

#include <bit>

#include "ptx/instrument/loop_steps.hpp"

namespace cuvet::ptx::instrument {
namespace {

// A block that ends by deciding whether to run again.
struct Loop {
  const Operand* label = nullptr;  // of the branch that goes back
  Index decision = 0;              // the block's last instruction
  bool goes_on_if = true;          // the value of that instruction's guard
};

std::optional<Loop> loop_of(const Body& body, const Block& block) {
  // Looking ahead recurses along the block's arithmetic, and a long loop gains little.
  constexpr Index longest = 2048;
  if (block.begin == block.end || block.end - block.begin > longest) return {};
  const auto goes_back = [&](const Instruction& branch) {
    return branch.opcode == Opcode::bra && body.target(branch.operands[0]) == block.begin;
  };
  const Instruction& last = body.instructions[block.end - 1];
  if (last.opcode != Opcode::bra || !last.is_guarded()) return {};
  Loop loop{last.operands.data(), block.end - 1, !last.guard_negated};
  if (!goes_back(last)) {
    // The block may leave by its own branch, and go back by a block that is only a branch.
    if (block.end == body.instructions.size()) return {};
    const Instruction& next = body.instructions[block.end];
    if (!goes_back(next) || next.is_guarded() || body.blocks[next.block].predecessors.size() != 1 ||
        body.target(last.operands[0]) == block.end)
      return {};
    loop = {next.operands.data(), loop.decision, last.guard_negated};
  }
  // The lifted checks go behind the loop's label, so no way in may lie behind that. A call may not return.
  const Label& label = body.labels[loop.label->index];
  const auto enters_later = [&](Index predecessor) {
    const Block& from = body.blocks[predecessor];
    if (from.begin == from.end) return false;
    const Instruction& branch = body.instructions[from.end - 1];
    return branch.opcode == Opcode::brx_idx || (goes_back(branch) && branch.operands[0].index != loop.label->index);
  };
  const auto is_call = [](const Instruction& instruction) { return instruction.opcode == Opcode::call; };
  const std::span instructions(&body.instructions[block.begin], block.end - block.begin);
  if (label.scope != 0 || instructions.front().scope != 0 || std::ranges::any_of(block.predecessors, enters_later) ||
      std::ranges::any_of(instructions, is_call))
    return {};
  return loop;
}

class Lifter {
 public:
  Lifter(Rewriting& function, ModuleVariables& variables, const Block& block, const BlockAssignments& assignments,
         Loop loop)
      : function_(function), variables_(variables), block_(block), assignments_(assignments), loop_(loop) {}

  std::vector<GroupCheck*> lift(const std::vector<GroupCheck*>& checks, const Ranges& ranges) {
    std::vector<GroupCheck*> moving;
    for (GroupCheck* check : checks) {
      if (!has_steady_setting(*check) || !steps_.is_invariant(base_of(*check), check->group().first())) {
        moving.push_back(check);
        continue;
      }
      const GroupCheck::Inputs inputs = check->inputs(first_turn_, tests_);
      failed_ = tests_.either(failed_, check->fails(inputs, tests_));
      check->suspect(inputs, suspects_);
    }
    suspects_.examine();
    // While one check stays in the loop so does its branch, and lifting the others gains little.
    const auto has_step = [&](GroupCheck* check) { return has_steady_setting(*check) && step_of(*check); };
    if (can_count_turns() && !is_short(ranges) && !moving.empty() && std::ranges::all_of(moving, has_step)) {
      const std::string last_turn = count_turns();
      for (GroupCheck* check : moving) test_both_ends(*check, last_turn), walk(*check);
      test_wrapping(last_turn);
      moving.clear();
    }
    if (!failed_.empty()) insert();
    return moving;
  }

 private:
  static const Operand& base_of(const GroupCheck& check) { return check.group().access().base(); }
  std::optional<std::string> step_of(const GroupCheck& check) {
    return steps_.step_of(base_of(check), check.group().first());
  }
  [[nodiscard]] Operand guard() const { return operand_of(function_.body.instructions[loop_.decision].guard); }

  // Whether all that the check reads besides its base is the same in each turn.
  bool has_steady_setting(const GroupCheck& check) {
    const Index use = check.group().first();
    const auto is_invariant = [&](const Operand& operand) { return steps_.is_invariant(operand, use); };
    if (!check.is_told_by(first_turn_) || !std::ranges::all_of(check.conditions(), is_invariant)) return false;
    const Operand* source = first_turn_.source_of_bounds(base_of(check), use);
    if (!function_.provenance.of(*source).root_varies) return true;
    const Operand* next = first_turn_.source_of_bounds(*source, block_.end);
    return next != nullptr && next->is(Operand::Kind::reg) && next->index == source->index;
  }

  bool can_count_turns() {
    comparison_ = assignments_.last(guard().index, block_.begin, loop_.decision);
    if (comparison_ == no_index) return false;
    const Instruction& comparison = function_.body.instructions[comparison_];
    return comparison.opcode == Opcode::setp && is_pure(comparison) && comparison.operands.size() == 3 &&
           bits_of(comparison.type()) >= 32 && first_turn_.can_tell(guard(), loop_.decision) &&
           steps_.step_of(comparison.operands[1], comparison_) && steps_.step_of(comparison.operands[2], comparison_);
  }

  // What is left over from an unrolled loop counts down from a few bits of its length. Its own checks cost less than
  // lifted ones.
  [[nodiscard]] bool is_short(const Ranges& ranges) const {
    constexpr std::int64_t few = 7;
    const Instruction& comparison = function_.body.instructions[comparison_];
    const Operand &counter = comparison.operands[1], &limit = comparison.operands[2];
    if (!counter.is(Operand::Kind::reg) || !limit.is(Operand::Kind::immediate) || limit.value != 0) return false;
    return std::ranges::any_of(function_.provenance.assignments(counter.index), [&](const auto& assignment) {
      const std::optional<Range> range = ranges.result_of(function_.body.instructions[assignment.instruction]);
      return range && range->low >= 0 && range->high <= few;
    });
  }

  std::string in_turn(const std::string& turn, const std::string& first, const std::string& step, unsigned bits) {
    const std::string way =
        tests_.integer("mul.lo", bits, tests_.resized(turn, 32, bits, false), tests_.resized(step, 64, bits));
    return tests_.integer("add", bits, first, way);
  }
  std::string quotient(const std::string& dividend, const std::string& divisor) {
    const std::int64_t known = immediate_of(divisor).value_or(0);
    const auto size = static_cast<std::uint64_t>(std::abs(known));
    if (!std::has_single_bit(size)) return tests_.integer("div", 32, dividend, divisor);
    return tests_.integer("shr", 32, known > 0 ? dividend : tests_.integer("sub", 32, "0", dividend),
                          text("{}", std::countr_zero(size)));
  }
  void fail_unless_equal(const std::string& a, const std::string& b) {
    if (a != b) failed_ = tests_.either(failed_, tests_.compute("pred", "setp.ne.s64", text("{}, {}", a, b)));
  }

  // The number of the last turn, from 0, below 2^31. It is a guess, and the test fails unless the loop's own comparison
  // would end it in that turn. So the guess need not be right for counters that wrap.
  std::string count_turns() {
    const Instruction& comparison = function_.body.instructions[comparison_];
    const unsigned bits = bits_of(comparison.type());
    std::array<std::string, 2> first, step;
    for (const std::size_t side : {0U, 1U}) {
      first[side] = first_turn_.of(comparison.operands[1 + side], comparison_);
      step[side] = steps_.step_of(comparison.operands[1 + side], comparison_).value();
    }
    const auto has = [&](auto... modifiers) { return (comparison.has(modifiers) || ...); };
    const std::size_t lower = has(Modifier::lt, Modifier::le, Modifier::lo, Modifier::ls) == loop_.goes_on_if ? 0 : 1;
    const std::string stride = tests_.resized(tests_.integer("sub", 64, step[lower], step[1 - lower]), 64, 32);
    std::string gap = tests_.resized(tests_.integer("sub", bits, first[1 - lower], first[lower]), bits, 32);
    if (!has(Modifier::eq, Modifier::ne)) {
      const bool is_strict = has(Modifier::lt, Modifier::gt, Modifier::lo, Modifier::hi) == loop_.goes_on_if;
      gap = tests_.integer("add", 32, gap, tests_.integer("sub", 32, stride, is_strict ? "1" : "0"));
    }
    std::string turn = tests_.integer("max", 32, quotient(gap, stride), "0");

    const std::string left = in_turn(turn, first[0], step[0], bits), right = in_turn(turn, first[1], step[1], bits);
    const std::string holds =
        tests_.compute("pred", function_.function.module->text(comparison.mnemonic), text("{}, {}", left, right));
    failed_ = tests_.either(failed_, loop_.goes_on_if ? holds : tests_.compute("pred", "not.pred", holds));
    return turn;
  }

  void test_both_ends(GroupCheck& check, const std::string& last_turn) {
    GroupCheck::Inputs inputs = check.inputs(first_turn_, tests_);
    std::string step = step_of(check).value();
    // Neither end tells of the addresses between them if those wrap.
    if (check.width() == 32) {
      step = steps_.widen(inputs.base, step, true);
    } else {
      const std::string long_step = std::exchange(step, tests_.resized(step, 32, 64));
      fail_unless_equal(long_step, step);
    }
    fail_unless_equal(tests_.integer("and", 64, step, text("{}", check.group().alignment - 1)), "0");
    failed_ = tests_.either(failed_, check.fails(inputs, tests_));
    inputs.base = in_turn(last_turn, inputs.base, step, check.width());
    if (const std::string is_outside = check.is_outside(inputs, tests_); !is_outside.empty())
      failed_ = tests_.either(failed_, tests_.both(is_outside, inputs.is_made));
  }

  void test_wrapping(const std::string& last_turn) {
    for (const LoopSteps::Widened& value : steps_.widened) {
      const std::string last = in_turn(last_turn, value.first, value.step, 64);
      fail_unless_equal(last, tests_.resized(last, 32, 64, value.is_signed));
    }
  }

  // Runs the loop's counters and its comparison until it ends, or the group's accesses are wrong.
  void walk(GroupCheck& check) {
    FunctionText& code = function_.code;
    const std::string again = code.new_label(), passed = code.new_label(), done = code.new_label();
    Preview turn(function_, variables_, assignments_, block_.begin, rare_);
    std::map<Index, std::string> counters;
    for (const auto& [reg, step] : steps_.counters) {
      const std::string type = text("b{}", function_.bits_of_register(reg));
      turn.assume(reg, counters[reg] = rare_.compute(type, "mov." + type, function_.body.registers[reg].name));
    }
    rare_.emit("{}:\n.pragma \"nounroll\";", again);
    const GroupCheck::Inputs inputs = check.inputs(turn, rare_);
    rare_.emit("@!{} bra {};", check.fails(inputs, rare_), passed);
    check.suspect(inputs, suspects_);
    rare_.emit("@{} bra {};", rare_.compute("pred", "setp.ne.u64", suspects_.examine() + ", 0"), done);
    rare_.emit("{}:", passed);
    const std::string decision = turn.of(guard(), loop_.decision);
    std::map<Index, std::string> next;
    for (const auto& [reg, counter] : counters) next[reg] = turn.of(operand_of(reg), block_.end);
    for (const auto& [reg, counter] : counters)
      rare_.emit("mov.b{} {}, {};", function_.bits_of_register(reg), counter, next[reg]);
    rare_.emit("@{}{} bra {};\n{}:", loop_.goes_on_if ? "" : "!", decision, again, done);
  }

  void insert() {
    tests_.run_if(failed_, rare_);
    // The compiler unrolls no loop that is entered straight from a join, so something is put between them.
    for (const auto& [reg, step] : steps_.counters)
      tests_.emit("mov.b{0} {1}, {1};", function_.bits_of_register(reg), function_.body.registers[reg].name);
    const std::string again = function_.code.new_label();
    function_.code.insert(function_.body.labels[loop_.label->index].span.end, text("\n{}{}:", tests_.finish(), again));
    function_.code.replace(loop_.label->span, again);
  }

  Rewriting& function_;
  ModuleVariables& variables_;
  const Block& block_;
  const BlockAssignments& assignments_;
  const Loop loop_;

  Statements tests_{function_.code};
  Suspects suspects_{function_};
  Statements& rare_ = suspects_.statements;
  Preview first_turn_{function_, variables_, assignments_, block_.begin, tests_};
  LoopSteps steps_{function_, block_, assignments_, first_turn_, tests_};
  std::string failed_;
  Index comparison_ = no_index;  // the instruction that sets the loop's guard
};

}  // namespace

std::vector<GroupCheck*> lift_checks(Rewriting& function, ModuleVariables& variables, const Ranges& ranges,
                                     const Block& block, const BlockAssignments& assignments,
                                     const std::vector<GroupCheck*>& checks) {
  const std::optional<Loop> loop = loop_of(function.body, block);
  return loop ? Lifter(function, variables, block, assignments, *loop).lift(checks, ranges) : checks;
}

}  // namespace cuvet::ptx::instrument
