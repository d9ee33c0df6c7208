// The program's calls that are in progress and may be waiting for the device.
#pragma once

#include <atomic>
#include <mutex>

#include "model/progress.hpp"

namespace cuvet {

// It has a lock of its own, and takes no other.
class BlockingCalls {
 public:
  // `is_stalled` is cleared as soon as the wait that `confirm_stall` was given has ended.
  explicit BlockingCalls(std::atomic<bool>& is_stalled) : is_stalled_(is_stalled) {}

  using Id = std::uint64_t;
  Id enter(const Call& call);
  // A query that finds work unfinished is a wait for as long as the program repeats it.
  void leave(Id id, bool is_not_ready);

  struct Look {
    std::optional<Call> waiting, launching;  // as in event::Progress
    Id id = 0;                               // of the wait; 0 for queries
    bool has_calls = false;
  };
  // A call counts once it has lasted from one look to the next.
  Look look();
  // Sets `is_stalled`, unless the wait has ended since the look.
  void confirm_stall(const Look& look);

 private:
  std::atomic<bool>& is_stalled_;
  std::mutex mutex_;
  std::vector<std::pair<Id, Call>> calls_;  // the oldest first
  Id newest_ = 0, newest_at_last_look_ = 0;
  Id stalled_ = 0;  // the call whose end clears `is_stalled_`; if 0, that of any but an unsuccessful query does
  std::optional<Call> query_;
  unsigned looks_since_query_ = 0, queries_ = 0;
};

}  // namespace cuvet
