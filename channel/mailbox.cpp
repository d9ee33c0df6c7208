#include "channel/mailbox.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <system_error>

namespace cuvet {

Mailbox& Mailbox::attach(int fd, Mailbox* old) {
  void* memory =
      mmap(old, sizeof(Mailbox), PROT_READ | PROT_WRITE, MAP_SHARED | (old != nullptr ? MAP_FIXED : 0), fd, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot map shared memory");
  return *static_cast<Mailbox*>(memory);
}

void Mailbox::pass(Turn to, std::string_view message) {
  if (message.size() > payload.size()) throw std::length_error("a message is too long for the mailbox");
  size = message.copy(payload.data(), message.size());
  turn.store(to, std::memory_order_release);
  syscall(SYS_futex, &turn, FUTEX_WAKE, 1, nullptr, nullptr, 0);
}

bool Mailbox::await(Turn side, std::chrono::milliseconds limit) {
  if (const Turn now = turn.load(std::memory_order_acquire); now != side) {
    const timespec timeout{limit.count() / 1000, limit.count() % 1000 * 1'000'000};
    syscall(SYS_futex, &turn, FUTEX_WAIT, static_cast<std::uint32_t>(now), &timeout, nullptr, 0);
  }
  return turn.load(std::memory_order_acquire) == side;
}

}  // namespace cuvet
