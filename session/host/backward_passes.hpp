// PyTorch runs a backward pass on threads of its own, while the thread that called backward() waits. Their stacks are
// continued with that thread's Python frames.
#pragma once

#include <sys/prctl.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "model/types.hpp"

namespace cuvet {

class BackwardPasses {
 public:
  // The calling thread begins a pass from this stack, or with none has ended it.
  void set_caller(StackId stack) {
    if (is_worker()) return;  // a pass inside a pass
    const std::lock_guard lock(mutex_);
    callers_[std::this_thread::get_id()] = stack;
    std::erase_if(callers_, [](const auto& entry) { return entry.second == StackId::none; });
    // The workers serve all passes, so of several that begin at different lines none can be named.
    StackId only = callers_.empty() ? StackId::none : callers_.begin()->second;
    for (const auto& [thread, other] : callers_) only = other == only ? only : StackId::none;
    caller_ = only;
  }

  // The stack that the calling thread works for, if it is a worker.
  [[nodiscard]] StackId caller() const {
    const StackId stack = caller_.load(std::memory_order_relaxed);
    return stack != StackId::none && is_worker() ? stack : StackId::none;
  }

 private:
  static bool is_worker() {
    enum class Known : std::uint8_t { not_yet, no, yes };
    static constinit thread_local Known known [[gnu::tls_model("initial-exec")]] = Known::not_yet;
    if (known == Known::not_yet) {
      std::array<char, 16> name = {};
      prctl(PR_GET_NAME, name.data());
      known = std::string_view(name.data()).starts_with("pt_autograd") ? Known::yes : Known::no;
    }
    return known == Known::yes;
  }

  std::atomic<StackId> caller_ = StackId::none;
  std::mutex mutex_;
  std::map<std::thread::id, StackId> callers_;
};

}  // namespace cuvet
