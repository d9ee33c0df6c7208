// How far the latest launch of an executable graph has got. It can still be asked after a fault.
#pragma once

#include <set>

#include "model/types.hpp"

namespace cuvet {

class GraphProgress {
 public:
  virtual ~GraphProgress() = default;

  // The top-level nodes that are known to have finished, or not to have begun.
  [[nodiscard]] virtual std::set<Handle> idle_nodes() const = 0;
};

}  // namespace cuvet
