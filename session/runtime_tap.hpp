// What only the runtime knows: the call that the user wrote, its symbol, failures that never reach the driver,
// and whether the last error was fetched. Symbol hooks and CUPTI callbacks both come here.
#pragma once

#include "session/session.hpp"

namespace cuvet::runtime_tap {

// A call made inside another is not the program's, and so one that both taps see counts once. Returns whether this is
// the outermost call.
inline bool enter(const RuntimeCall& call) {
  if (this_thread.runtime_depth++ > 0) return false;
  this_thread.runtime = call;
  return true;
}

// Whether `leave` needs this_thread.runtime.stack for a call with this result, and it has not been captured.
bool needs_stack(int result);

void leave(int result);

// The driver has resolved a device variable, perhaps for the runtime call in progress.
void symbol_resolved(Session& session, Address device_address);

}  // namespace cuvet::runtime_tap
