// What the checker knows of one host thread. It has no destructor, so a tap can keep it in thread-local storage.
#pragma once

#include "model/precedence.hpp"

namespace cuvet {

struct ThreadState {
  // What was decided about a launch before it was forwarded.
  struct Launching {
    Moment judged_at = 0;
    std::uint64_t fingerprint = 0;
    bool is_repeat = false;      // of its call site's last launch, in which nothing was found
    bool seems_refused = false;  // so its findings are left until it turns out to run
  };

  // What a call's own event tells to the Failure that follows it.
  struct Failing {
    FindingId explanation = FindingId::none;
    bool is_reported = false;
    bool has_marked_targets = false;  // what it would have written is known, and marked
    bool has_reason = false;          // Failures keeps it
    Handle kernel = Handle::none;     // that was refused, if the driver saw it
  };

  // The call of cuBLAS in progress.
  struct Cublas {
    std::string_view name;                // empty if there is none
    FindingId finding = FindingId::none;  // what goes wrong inside the call follows from this
  };

  Launching launching;
  Cublas cublas;
  Failing failing;
  FindingId host_overflow = FindingId::none;  // of the copy in progress
  bool freed = false;                         // the free in progress has taken its buffer out of the model

  // For stream order.
  PointId last_work = PointId::none;
  bool has_unordered_pairs = false;  // that it is to examine

  // The runtime's last error, while the program has not looked at it.
  int unfetched = 0;
  unsigned unfetched_repeats = 0;
  bool has_unchecked_launch = false;  // for unchecked-call
};

}  // namespace cuvet
