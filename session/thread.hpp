// What the taps know of the calling thread.
#pragma once

#include "channel/mailbox.hpp"
#include "checker/checker.hpp"
#include "session/calls.hpp"

namespace cuvet {

using Word = std::uint64_t;
using Counts = Mailbox::Counts;

// The outermost call of the runtime that a thread is in.
struct RuntimeCall {
  const CallTraits* traits = nullptr;
  const Word* arguments = nullptr;
  bool arguments_are_packed = false;  // as in CUPTI's struct, and not a register each
  // The place of the program's return address, if a symbol hook saw the call. The stack is captured once it is needed.
  const Address* return_slot = nullptr;
  StackId stack = StackId::none;
  bool reached_driver = false;  // it has made a copy or a launch there
  bool has_logged = false;      // the driver has given a reason for failing it
  Handle failed_context{};      // of the stream or event for which the driver failed, if any

  [[nodiscard]] Call call() const { return {traits->name, Api::runtime, stack, traits->kind}; }
};

// Sets a flag for as long as it lives.
class ScopedFlag {
 public:
  explicit ScopedFlag(bool& flag) : flag_(flag) {}
  ScopedFlag(const ScopedFlag&) = delete;
  ScopedFlag& operator=(const ScopedFlag&) = delete;
  ~ScopedFlag() { flag_ = was_; }

 private:
  bool& flag_;
  const bool was_ = std::exchange(flag_, true);
};

struct ThreadTap {
  Counts* counts = nullptr;  // its own, if it has any
  unsigned driver_depth = 0;
  unsigned runtime_depth = 0;
  bool in_cuvet = false;         // it holds one of the session's locks, or may take one
  bool in_checker = false;       // it holds the lock that every launch and copy needs
  bool per_thread_call = false;  // in the call in progress, stream 0 is the thread's own
  RuntimeCall runtime;           // while runtime_depth is not 0
  Handle own_stream{};           // the made-up handle of its default stream, once that is used
  ThreadState state;
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadTap this_thread;

}  // namespace cuvet
