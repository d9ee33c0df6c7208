#pragma once

#include "model/progress.hpp"
#include "rules/evidence.hpp"

namespace cuvet::rules {

// The oldest launch that has not finished.
struct StuckLaunch {
  enum class Until : std::uint8_t { process_ended, timeout, budget_spent, deadlock };

  Until until = Until::process_ended;
  double seconds = 0;
  // A dry run executes a launch inside its call, so the timeline may not have it yet.
  std::optional<PastLaunch> past = {};
  std::optional<ExecutingLaunch> executing = {};
  std::optional<Call> launching = {}, waiting = {};
  std::size_t graph_kernels = 0;               // of which any may be the one
  std::vector<const PastLaunch*> others = {};  // the oldest unfinished one of each other stream
};

Finding hang(const StuckLaunch& stuck, const Evidence& evidence);

}  // namespace cuvet::rules
