// A mutex for work that is shorter than a sleep. Taking a free one is a single inline instruction, where the C
// library's is a call through dozens.
#pragma once

#include <atomic>

namespace cuvet {

class BriefLock {
 public:
  void lock() {
    if (State expected = State::free; !state_.compare_exchange_strong(expected, State::held)) [[unlikely]]
      wait();
  }
  void unlock() {
    if (state_.exchange(State::free) == State::awaited) [[unlikely]]
      wake();
  }

 private:
  enum class State : int { free, held, awaited };

  // Both leave errno alone.
  [[gnu::cold]] void wait() noexcept;
  [[gnu::cold]] void wake() noexcept;

  std::atomic<State> state_ = State::free;
};

}  // namespace cuvet
