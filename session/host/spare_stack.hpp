// Unwinding and judging take tens of kilobytes of stack, which a small thread or a coroutine may not have.
#pragma once

#include "model/types.hpp"

namespace cuvet {

struct StackRange {
  Address lowest{};
  Bytes size = 0;

  [[nodiscard]] bool holds(Address address) const { return address - lowest < size; }
};

// The stack that this thread was started on; empty if that cannot be found out.
StackRange own_stack();

// Calls `work(argument)`, on a spare stack unless the thread's own is known to have room. `frame` is the place of the
// return address of the hook that calls this. `work` must not throw. It keeps errno.
void call_with_room(const void* frame, void (*work)(void*), void* argument);

template <class Work>
void call_with_room(const void* frame, Work work) {
  call_with_room(
      frame, [](void* argument) { (*static_cast<Work*>(argument))(); }, &work);
}

// The `frame` of the outermost of these calls that the thread is in, which lies on the program's own stack; else 0.
Address outermost_hook_frame();

}  // namespace cuvet
