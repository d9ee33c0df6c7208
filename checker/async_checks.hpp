// Follows the copies from pinned memory across calls, for races with the host.
#pragma once

#include <deque>

#include "checker/state.hpp"

namespace cuvet {

class AsyncChecks {
 public:
  explicit AsyncChecks(CheckerState& state) : state_(state) {}

  // Some copies are waits.
  void before_copy(const Copy& copy);
  // An asynchronous copy was queued, followed by a marker.
  void copy_queued(const Copy& copy, Marker marker);
  // Something other than a wait may tell the program that its copies are done.
  void program_may_know_progress();

  [[nodiscard]] bool has_pending_copies() const { return !pending_.empty(); }
  // The program is making `call`: see whether it has touched the source of a copy that is still queued.
  void review_pending(const Call& call, std::optional<Address> being_freed = {});

 private:
  struct Pending {
    Copy copy;
    Marker marker;
    bool is_upload;
    std::size_t digest = 0;
    Moment queued_at = 0;
    // The program has made no call since that could have told it that the copy is done.
    bool unwatched = false;
  };

  [[nodiscard]] bool is_blind() const { return state_.model.has_host_functions || has_overflowed_; }
  [[nodiscard]] bool device_may_have_signalled(Moment since) const;
  [[nodiscard]] std::size_t digest_of(const Copy& copy) const;

  CheckerState& state_;
  std::deque<Pending> pending_;
  bool has_overflowed_ = false;
};

}  // namespace cuvet
