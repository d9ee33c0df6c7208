// No load can be moved across a branch, so the loads on its two sides wait one after the other. Checks therefore share
// a branch wherever their addresses can be computed early.
#include "ptx/instrument/access_checks.hpp"

#include "ptx/instrument/loop_checks.hpp"

namespace cuvet::ptx::instrument {
namespace {

// Each check that is made early holds its address in registers until the access.
constexpr Index farthest_look_ahead = 128;

// The end of the instructions whose checks may come before `point`. A call or a barrier may never be passed, and braces
// may hide the registers outside them.
Index end_of_look_ahead(const Body& body, Index point) {
  if (body.instructions[point].scope != 0) return point + 1;
  const Index end = std::min(body.blocks[body.instructions[point].block].end, point + farthest_look_ahead);
  for (Index index = point; index < end; ++index) {
    const Opcode opcode = body.instructions[index].opcode;
    if (opcode == Opcode::call || opcode == Opcode::bar || opcode == Opcode::barrier) return index;
  }
  return end;
}

// Checks that share one branch.
class SharedBranch {
 public:
  explicit SharedBranch(Rewriting& function) : tests(function.code), function_(function), rare_(function) {}

  // `condition` is a predicate, or empty.
  void add(GroupCheck& check, Preview& preview, const std::string& condition = {}) {
    GroupCheck::Inputs inputs = check.inputs(preview, tests);
    inputs.is_made = tests.both(inputs.is_made, condition);
    failed_ = tests.either(failed_, check.fails(inputs, tests));
    check.suspect(inputs, rare_);
  }

  void put_before(Index instruction) {
    if (failed_.empty()) return;
    rare_.examine();
    tests.run_if(failed_, rare_.statements);
    function_.code.before(instruction, tests.finish());
  }

  Statements tests;

 private:
  Rewriting& function_;
  Suspects rare_;
  std::string failed_;
};

class AccessPass {
 public:
  AccessPass(Rewriting& function, ModuleVariables& variables, BoundsTracker& bounds)
      : function_(function), variables_(variables) {
    const Ranges ranges(function);
    for (const Block& block : body_.blocks) {
      const BlockAssignments& assignments = assignments_.emplace_back(body_, block);
      std::vector<GroupCheck*> needed;
      for (Group& group : groups_of(function, block, assignments)) {
        if (checks_.emplace_back(function, variables, bounds, ranges, std::move(group)).is_needed())
          needed.push_back(&checks_.back());
      }
      unplaced_.push_back(needed.empty() ? needed
                                         : lift_checks(function, variables, ranges, block, assignments, needed));
    }
  }

  void run() {
    for (const Block& block : body_.blocks) check_arms_of(block);
    for (Index block = 0; block < body_.blocks.size(); ++block) check_within(block);
  }

 private:
  // One way out of a branch.
  struct Way {
    Index arm = no_index;  // a short block that nothing else leads to
    Index next = 0;        // the instruction that it then goes on at
  };

  [[nodiscard]] Way way_to(Index instruction) const {
    constexpr Index longest = 16;
    Way way{.next = instruction};
    while (way.next < body_.instructions.size()) {
      const Instruction& first = body_.instructions[way.next];
      const Block& block = body_.blocks[first.block];
      if (first.block == 0 || block.predecessors.size() != 1 || block.successors.size() != 1) break;
      if (first.opcode != Opcode::bra) {
        const bool is_simple = first.scope == 0 && end_of_look_ahead(body_, block.begin) == block.end;
        if (way.arm != no_index || block.end - block.begin > longest || !is_simple) break;
        way.arm = first.block;
      }
      way.next = body_.blocks[block.successors.front()].begin;
    }
    return way;
  }

  // The compiler turns the short arms of a branch that meet again into guarded instructions, so that a warp stays
  // together, but not arms that branch themselves. So their checks come before the branch.
  void check_arms_of(const Block& block) {
    if (block.begin == block.end) return;
    const Instruction& branch = body_.instructions[block.end - 1];
    if (branch.opcode != Opcode::bra || !branch.is_guarded() || branch.scope != 0) return;
    const Way taken = way_to(body_.target(branch.operands[0])), passed = way_to(block.end);
    if (taken.next != passed.next || taken.arm == passed.arm) return;

    SharedBranch shared(function_);
    for (const Index arm : {taken.arm, passed.arm}) {
      if (arm == no_index || unplaced_[arm].empty()) continue;
      Preview preview(function_, variables_, assignments_[arm], body_.blocks[arm].begin, shared.tests);
      if (!std::ranges::all_of(unplaced_[arm], [&](GroupCheck* check) { return check->is_told_by(preview); })) continue;
      const std::string is_entered =
          shared.tests.compute("pred", (arm == taken.arm) != branch.guard_negated ? "mov.pred" : "not.pred",
                               body_.registers[branch.guard].name);
      for (GroupCheck* check : std::exchange(unplaced_[arm], {})) shared.add(*check, preview, is_entered);
    }
    shared.put_before(block.end - 1);
  }

  void check_within(Index block) {
    std::vector<GroupCheck*>& checks = unplaced_[block];
    for (auto next = checks.begin(); next != checks.end(); next = std::find_if(next, checks.end(), std::identity())) {
      const Index point = (*next)->group().first(), end = end_of_look_ahead(body_, point);
      SharedBranch shared(function_);
      Preview preview(function_, variables_, assignments_[block], point, shared.tests);
      std::size_t count = 0;
      for (GroupCheck*& check : std::span(next, checks.end())) {
        if (check == nullptr) continue;
        if (check->group().first() >= end || count == abi::Suspects::capacity) break;
        if (check->is_told_by(preview)) shared.add(*std::exchange(check, nullptr), preview), ++count;
      }
      shared.put_before(point);
    }
  }

  Rewriting& function_;
  ModuleVariables& variables_;
  const Body& body_ = function_.body;
  std::deque<GroupCheck> checks_;
  // By block.
  std::deque<BlockAssignments> assignments_;
  std::vector<std::vector<GroupCheck*>> unplaced_;
};

}  // namespace

void check_accesses(Rewriting& function, ModuleVariables& variables, BoundsTracker& bounds) {
  AccessPass(function, variables, bounds).run();
}

}  // namespace cuvet::ptx::instrument
