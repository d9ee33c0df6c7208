// What the parts of the Checker share.
#pragma once

#include "checker/skipped_work.hpp"
#include "common/options.hpp"
#include "rules/rules.hpp"

namespace cuvet {

struct CheckerState {
  CheckerState(const Options& given, World& world, Sink& sink)
      : options(given), evidence{model, world}, reporter(sink, given.feeds_suppressions), failures(reporter, world) {}

  // A fault ruins its context for good. A call of no known context may belong to any.
  [[nodiscard]] bool is_ruined(Handle context) const {
    return !faulted.empty() && (context == Handle::none || faulted.contains(context) || faulted.contains(Handle::none));
  }
  // Whether a call's result leaves anything to judge.
  [[nodiscard]] bool can_judge(int result, Handle context) const {
    return !is_ruined(context) && !status::is_sticky(result) && result != status::shutting_down;
  }

  // Reports a finding about a call. If the call failed, that waits until it is known whether the program noticed.
  void settle(FindingId id, int result, ThreadState& thread);
  // The same, unless the finding folds into `cause`. Returns the one that stands for it.
  FindingId settle(FindingId id, FindingId cause, int result, ThreadState& thread);
  // Once a freed buffer has been reported, its later uses are consequences.
  void settle(const rules::FreedUse& use, int result, ThreadState& thread);

  // The thread launches or copies. A run that is to stop at an error cannot wait for a later look at a failure.
  void queues_more_work(ThreadState& thread) {
    if (thread.unfetched != 0 && (options.halt_on_error || options.break_on_error)) failures.lose_last_error(thread);
  }

  const Options& options;
  Model model;
  Evidence evidence;
  Reporter reporter;
  Failures failures;
  SkippedWork skipped_work;
  std::set<Handle> faulted;
  std::set<FindingId> may_fault;                  // findings whose mistake can fault by itself
  FindingId simulated_cublas_mistake{};           // a dry run's cuBLAS has no launches that a fault could be traced to
  std::map<Address, FindingId> invalid_pointers;  // that kernels were reported for
};

}  // namespace cuvet
