// Follows a heap block or a local variable whose address a graph keeps, to tell when its life has ended.
#pragma once

#include "model/facts.hpp"

namespace cuvet {

class HostWatch {
 public:
  struct End {
    enum class Kind : std::uint8_t { freed, returned, left_scope };

    Kind kind = Kind::freed;
    StackId stack = StackId::none;  // of the free
  };

  explicit HostWatch(HostObject watched) : object(std::move(watched)) {}
  virtual ~HostWatch() = default;

  // Nothing while it lives, or may. `running` is the stack of the call now in progress on this thread.
  virtual std::optional<End> end(StackId running) = 0;

  const HostObject object;  // a local variable has no name or size without debug information
};

}  // namespace cuvet
