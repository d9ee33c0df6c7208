// How the program's calls ended, and its crashes.
#include <algorithm>

#include "session/device/driver_log.hpp"
#include "session/device/stand_in.hpp"
#include "session/session.hpp"

namespace cuvet {

void Session::succeeded(const Call& call) {
  if (const Busy busy; binaries_.result_use(call.stack) != ResultUse::dropped) return;
  tell(event::Succeeded{call});
}

void Session::failed(const Call& call, int result, Failure::Caller caller, Handle context) {
  Failure failure{call, result, caller, context != Handle::none ? context : driver().current_context()};
  failure.logged = driver_log::take();
  // Making a context, a stream or a module takes memory too.
  const bool makes_something = call.kind == CallKind::allocation || call.kind == CallKind::creation;
  if (result == status::out_of_memory && !this_thread.state.failing.has_reason &&
      (makes_something || failure.context == Handle::none))
    allocation_refused(call, 0, false);
  if (!call.name.empty()) failure.detail = driver().error_text(result);
  if (const Busy busy; caller == Failure::Caller::program) {
    binaries_.result_use(call.stack);  // so that the helper is not asked under the lock
    failure.in_library = binaries_.is_in_library(call.stack);
  }
  const std::vector<event::StreamReached> progress =
      status::is_sticky(result) ? markers_.progress(failure.context) : std::vector<event::StreamReached>();
  const std::optional<ExecutingLaunch> deadlock =
      options_.dry_run && result == status::launch_timeout ? take_deadlocked_launch() : std::nullopt;
  locked([&] {
    for (const event::StreamReached& reached : progress) checker_.on(reached, this_thread.state);
    if (deadlock) checker_.on(event::Deadlocked{*deadlock}, this_thread.state);
    checker_.on(failure, this_thread.state);
  });
}

void Session::last_error_fetched(const Call& call, int result) {
  event::LastErrorFetched fetched{call, result};
  if (const Busy busy; call.stack != StackId::none) {
    binaries_.result_use(call.stack);  // so that the helper is not asked under the lock
    fetched.in_library = binaries_.is_in_library(call.stack);
  }
  tell(fetched);
}

bool Session::knows(Address address) {
  // Not `locked`: sending reports takes more stack than a signal handler may have.
  const Busy busy;
  const std::lock_guard lock(mutex_);
  return checker_.knows(address);
}

void Session::host_crashed(Address address, bool writes, void* signal_context) {
  StackId stack = this_thread.runtime_depth > 0 ? this_thread.runtime.stack : StackId::none;
  if (stack == StackId::none) {
    RawStack frames;
    for (const LiveFrame& frame : stacks_.live_frames(signal_context)) frames.push_back(frame.pc);
    frames[0] = frames[0] + 1;  // as if it were a return address
    // Inside the runtime, the place to blame is the program's call.
    if (const Address* slot = this_thread.runtime_depth > 0 ? this_thread.runtime.return_slot : nullptr) {
      const auto call = std::find(frames.begin(), frames.end(), *slot);
      frames = call != frames.end() ? RawStack(call, frames.end()) : RawStack{*slot};
    }
    stack = stacks_.with_python_frames(stacks_.intern(frames));
  }
  tell(event::HostCrashed{address, writes, stack});
}

}  // namespace cuvet
