// A piece of work that was given to a stream, as far as its order with other streams' work matters.
#pragma once

#include <mutex>

#include "model/events.hpp"
#include "model/precedence.hpp"

namespace cuvet {

// What the launches of one kernel with one input certainly access. Any thread may ask, with no lock held.
class Footprint {
 public:
  explicit Footprint(LaunchInput given) : input(std::move(given)) {}

  template <class Rehearse>
  const Rehearsal& rehearsal(Rehearse rehearse) const {
    const std::lock_guard lock(mutex_);
    if (!rehearsal_) rehearsal_ = rehearse(input);
    return *rehearsal_;
  }

  const LaunchInput input;

 private:
  mutable std::mutex mutex_;
  mutable std::optional<Rehearsal> rehearsal_;
};

struct Operation {
  enum class Kind : std::uint8_t { launch, copy, allocation, free };

  Kind kind = Kind::launch;
  Call call;  // for a graph's node, the graph's launch
  Stream stream;
  PointId point = PointId::none;
  Moment when = 0;
  std::uint64_t identity = 0;        // the same for operations that do the same
  StackId recorded = StackId::none;  // where a graph's node was

  // A launch.
  std::shared_ptr<const Kernel> kernel = {};
  Configuration configuration = {};
  Blob arguments = {};

  // A copy or a memset.
  Copy copy = {};
  bool is_staged = false;  // a blocking upload from pageable memory, which returns before its last bytes have arrived

  [[nodiscard]] bool is(Kind other) const { return kind == other; }
  [[nodiscard]] StackId site() const { return recorded != StackId::none ? recorded : call.stack; }
  [[nodiscard]] Launch launch() const {
    return {{call.name, call.api, site()}, kernel.get(), configuration, stream, arguments};
  }
};

// Two operations that nothing orders, and a buffer that one may change while the other uses it.
struct UnorderedPair {
  struct Party {
    std::shared_ptr<const Operation> operation;
    std::shared_ptr<const Footprint> footprint = {};  // of a launch
  };

  Party earlier, later;
  Allocation buffer;
  bool may_seek = true;  // threads beyond those of the footprints

  [[nodiscard]] bool is_in_one_graph() const { return earlier.operation->point == later.operation->point; }
};

}  // namespace cuvet
