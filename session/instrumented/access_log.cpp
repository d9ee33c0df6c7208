#include "session/instrumented/access_log.hpp"

#include <utility>

namespace cuvet {

std::unique_ptr<AccessLog> AccessLog::create() {
  std::unique_ptr<MappedMemory> memory = MappedMemory::create(sizeof(abi::Log));
  return memory != nullptr ? std::make_unique<AccessLog>(std::move(memory)) : nullptr;
}

void AccessLog::take(std::vector<abi::Record>& records) {
  // A record may be taken before its kernel has counted it, so the difference may be negative for a moment.
  if (static_cast<std::int32_t>(acquire(log_->written) - taken_) <= 0) return;
  for (std::uint32_t step = 0, first = oldest_; step < abi::Log::capacity; ++step) {
    abi::Record& record = log_->records[(first + step) % abi::Log::capacity];
    if (acquire(record.ready) == 0) continue;
    records.push_back(record);
    __atomic_store_n(&record.ready, 0, __ATOMIC_RELEASE);
    ++taken_;
    oldest_ = first + step + 1;
  }
}

bool AccessLog::has_overflowed() {
  const std::uint32_t dropped = acquire(log_->dropped);
  return std::exchange(dropped_, dropped) != dropped;
}

}  // namespace cuvet
