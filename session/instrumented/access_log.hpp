// The host's end of one context's abi::Log.
#pragma once

#include <memory>

#include "model/instrumented_abi.hpp"
#include "model/instrumented_kernel.hpp"
#include "session/device/mapped_memory.hpp"

namespace cuvet {

class AccessLog {
 public:
  // For the current context. Null if the driver refuses the memory.
  static std::unique_ptr<AccessLog> create();
  explicit AccessLog(std::unique_ptr<MappedMemory> memory) : memory_(std::move(memory)) {}

  [[nodiscard]] Address device_address() const { return memory_->on_device(log_); }

  [[nodiscard]] bool has_news() const { return acquire(log_->written) != taken_ || acquire(log_->dropped) != dropped_; }
  // Appends the records written since the last call, oldest first.
  void take(std::vector<abi::Record>& records);
  // Whether kernels have found the log full since the last call.
  bool has_overflowed();

 private:
  static std::uint32_t acquire(const std::uint32_t& word) { return __atomic_load_n(&word, __ATOMIC_ACQUIRE); }

  std::unique_ptr<MappedMemory> memory_;
  abi::Log* log_ = memory_->as<abi::Log>();
  std::uint32_t taken_ = 0, dropped_ = 0;
  std::uint32_t oldest_ = 0;  // where the next record is likeliest to lie
};

}  // namespace cuvet
