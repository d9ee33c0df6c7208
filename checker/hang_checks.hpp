// Times the oldest launch that has not finished. A newer one may only be waiting for it, or for room on the device, so
// a launch's time begins when all older ones have finished.
#pragma once

#include <deque>

#include "checker/state.hpp"
#include "rules/hang.hpp"

namespace cuvet {

struct HangVerdict {
  bool is_busy = false;                // some launch is still worth watching
  Verdict if_ended = {};               // to be written if the process ends while its wait goes on
  std::optional<Stream> overdue = {};  // the launch has passed --timeout, on this stream; `time_out` reports that
};

class HangChecks {
 public:
  explicit HangChecks(CheckerState& state) : state_(state) {}

  HangVerdict review(const event::Progress& progress);
  // Reports the overdue launch. Returns whether the user was told of an error.
  bool time_out();
  // Leaves the overdue launch's stream alone until it has got past that launch.
  void excuse();

  void held_up(const Marker& marker);
  // A dry run has ended a launch whose threads only polled.
  void abandoned();
  void deadlocked(const ExecutingLaunch& launch);

 private:
  struct Gate {
    Marker marker;
    Sequence after = 0;  // the launches made before it
  };
  using Until = rules::StuckLaunch::Until;
  using Reached = std::map<Stream, Sequence>;

  [[nodiscard]] bool is_unfinished(const PastLaunch& launch) const;
  // Returns whether a launch has finished since the last look.
  bool take_markers(const std::vector<event::StreamReached>& markers);
  void find_oldest(Sequence newest);
  [[nodiscard]] bool is_held_up(Sequence launch);
  [[nodiscard]] const PastLaunch* unfinished_named(const std::string& mangled_name) const;
  // The nodes of a graph's launch, from this one on, that may be running. None if it is no graph's.
  [[nodiscard]] std::vector<const PastLaunch*> running_nodes(const PastLaunch& first) const;
  // `stuck_`, with the node that is running and the other unfinished launches.
  [[nodiscard]] rules::StuckLaunch described(Until until) const;
  // Returns the finding that stands for it.
  FindingId report(Until until);

  CheckerState& state_;
  Reached reached_;
  Sequence launches_at_last_look_ = 0;
  std::deque<Gate> gates_;
  Reached excused_;
  std::uint64_t excused_execution_ = 0;

  Sequence next_ = 1;  // no launch before it is unfinished
  std::optional<PastLaunch> oldest_;
  std::shared_ptr<const Kernel> oldest_kernel_, stuck_kernel_;  // the history may let go of them

  rules::StuckLaunch stuck_;
  std::uint64_t timed_ = 0, blocks_finished_ = 0;
  double began_ = 0, last_progress_ = 0, longest_pause_ = 0;
};

}  // namespace cuvet
