// The launch that a kernel's record names.
#pragma once

#include "checker/state.hpp"

namespace cuvet {

// A launch that has left the history is still reported, with what its kernel tells of it.
class LoggedLaunch {
  Kernel unknown_;

 public:
  LoggedLaunch(std::uint64_t ticket, CheckerState& state)
      : past(state.model.timeline.find_ticket(ticket)),
        launch(past != nullptr ? state.model.timeline.launch_of(*past) : Launch{{}, &unknown_, {}}),
        rehearsed(launch, past != nullptr ? past->when : 0, state.evidence),
        as_of(state.model.memory, past != nullptr ? past->viewpoint() : Viewpoint{0}) {
    unknown_.facts.emplace();
  }
  LoggedLaunch(const LoggedLaunch&) = delete;
  LoggedLaunch& operator=(const LoggedLaunch&) = delete;

  // Says so if the launch is unknown.
  void complete(Finding& finding) const {
    if (past == nullptr)
      finding.notes.push_back(
          {text("its launch is not among the last {}, which are remembered", number(LaunchHistory::capacity))});
  }

  PastLaunch* const past;
  const Launch launch;
  const Rehearsed rehearsed;
  const Memory::AsOf as_of;
};

}  // namespace cuvet
