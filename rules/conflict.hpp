// Whether two operations that nothing orders certainly use the same bytes.
#pragma once

#include <functional>

#include "model/operation.hpp"

namespace cuvet::rules {

// One operation's part in a conflict.
struct Touch {
  Address start{};
  Bytes size = 0;
  bool writes = false;
  Strength strength = Strength::plain;
  bool exact = true;       // if not, it lies somewhere in the buffer
  bool is_certain = true;  // if not, data in memory decides whether it is made

  // In a kernel.
  std::optional<KnownOrigin> origin = {};
  DeviceSite site = {};
};

struct Conflict {
  Touch earlier, later;
};

struct Examination {
  std::optional<Conflict> conflict;
  bool needs_search = false;  // for a thread, which was made if the pair allows it
};

using Rehearse = std::function<Rehearsal(const Kernel&, const LaunchInput&)>;

// It reads nothing of the model, so it runs with no lock held.
Examination examine(const UnorderedPair& pair, const Rehearse& rehearse);

}  // namespace cuvet::rules
