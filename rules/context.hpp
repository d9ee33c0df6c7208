// What the parts of the Checker share.
#pragma once

#include "common/options.hpp"
#include "rules/failures.hpp"

namespace cuvet {

struct Context {
  Context(const Options& given, World& world, Sink& sink)
      : options(given), evidence{model, world}, reporter(sink), failures(reporter, world) {}

  // Whether a call's result leaves anything to judge.
  [[nodiscard]] bool can_judge(int result) const {
    return !faulted && !status::is_sticky(result) && result != status::shutting_down;
  }

  // A finding about a call that failed waits until it is known whether the program noticed. `retried_as` is what
  // the program would try again: a kernel, or a call site.
  void settle(const Verdict& verdict, int result, std::uint64_t retried_as, ThreadState& thread);

  const Options& options;
  Model model;
  Evidence evidence;
  Reporter reporter;
  Failures failures;
  bool faulted = false;  // a fault ruins the process's CUDA state for good
  // In a dry run: the host has been given results that no kernel computed, so a zero in its hands proves nothing.
  bool has_unreal_results = false;
};

}  // namespace cuvet
