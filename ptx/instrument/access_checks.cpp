#include "ptx/instrument/access_checks.hpp"

#include "ptx/instrument/loop_checks.hpp"

namespace cuvet::ptx::instrument {
namespace {

// Each check that is made early holds its address in registers until the access.
constexpr std::size_t most_checks_together = 8;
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

// No load can be moved across a branch, so the loads on its two sides wait one after the other. Checks therefore share
// a branch wherever their addresses can be computed early.
void check_together(Rewriting& function, ModuleVariables& variables, const BlockAssignments& assignments,
                    std::vector<GroupCheck*> checks) {
  for (auto next = checks.begin(); next != checks.end(); next = std::find_if(next, checks.end(), std::identity())) {
    const Index point = (*next)->group().first(), end = end_of_look_ahead(function.body, point);
    Statements tests(function.code), rare(function.code);
    Preview preview(function, variables, assignments, point, tests);
    std::string failed;
    std::size_t count = 0;
    for (GroupCheck*& check : std::span(next, checks.end())) {
      if (check == nullptr) continue;
      if (check->group().first() >= end || count == most_checks_together) break;
      if (!check->is_told_by(preview)) continue;
      const GroupCheck::Inputs inputs = check->inputs(preview, tests);
      failed = tests.either(failed, check->fails(inputs, tests));
      std::exchange(check, nullptr)->examine(inputs, rare);
      ++count;
    }
    tests.run_if(failed, rare);
    function.code.before(point, tests.finish());
  }
}

}  // namespace

void check_accesses(Rewriting& function, ModuleVariables& variables, BoundsTracker& bounds) {
  const Ranges ranges(function);
  for (const Block& block : function.body.blocks) {
    std::deque<GroupCheck> checks;
    std::vector<GroupCheck*> needed;
    for (Group& group : groups_of(function, block)) {
      if (checks.emplace_back(function, variables, bounds, ranges, std::move(group)).is_needed())
        needed.push_back(&checks.back());
    }
    if (needed.empty()) continue;
    const BlockAssignments assignments(function.body, block);
    check_together(function, variables, assignments,
                   lift_checks(function, variables, ranges, block, assignments, needed));
  }
}

}  // namespace cuvet::ptx::instrument
