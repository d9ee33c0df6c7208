// Watches the launches that are executing: it keeps the budget, and shows a long launch's progress on a terminal.
#pragma once

#include "dryrun/device/launch.hpp"
#include "ptx/execute/executor.hpp"

namespace cuvet::dryrun {

struct WatchedLaunch {
  // `may_wait` is for a kernel that has what it takes to wait for the host.
  WatchedLaunch(const KernelLaunch& watched, Task& its_task, bool may_wait);
  WatchedLaunch(const WatchedLaunch&) = delete;
  WatchedLaunch& operator=(const WatchedLaunch&) = delete;
  ~WatchedLaunch();

  const KernelLaunch& launch;
  Task& task;
  const bool can_wait;
  const Clock::time_point began = Clock::now();
  ptx::execute::Control control;

  std::optional<ptx::execute::Outcome> loop;  // where it was last seen to go round
  std::uint64_t blocks_at_loop = 0;
};

// As in StandIn.
bool oldest_launch(UnfinishedLaunch& launch);
bool take_deadlock(UnfinishedLaunch& launch);
void keep_deadlock(const WatchedLaunch& launch, const ptx::execute::Outcome& outcome);

bool is_over_budget();

// A kernel's name without its parameters.
std::string readable_name(const std::string& mangled);

}  // namespace cuvet::dryrun
