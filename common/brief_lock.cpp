#include "common/brief_lock.hpp"

#include <emmintrin.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace cuvet {
namespace {

void futex(void* word, int operation, int value) {
  const int saved = errno;
  syscall(SYS_futex, word, operation, value, nullptr);
  errno = saved;
}

}  // namespace

void BriefLock::wait() noexcept {
  constexpr int spins = 200;
  for (int spin = 0; spin < spins; ++spin) {
    _mm_pause();
    State seen = state_.load(std::memory_order_relaxed);
    if (seen == State::free && state_.compare_exchange_strong(seen, State::held)) return;
  }
  while (state_.exchange(State::awaited) != State::free)
    futex(&state_, FUTEX_WAIT_PRIVATE, static_cast<int>(State::awaited));
}

void BriefLock::wake() noexcept { futex(&state_, FUTEX_WAKE_PRIVATE, 1); }

}  // namespace cuvet
