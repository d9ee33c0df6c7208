// The device memory that the checks of one context use.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "session/device/guard_zones.hpp"

namespace cuvet {

// Freeing device memory waits for running kernels, so it is reused instead. The context must be current for `take` and
// `free_unused`.
class CheckMemory {
 public:
  struct Block {
    Address start{};
    Bytes size = 0;  // 0 for no block
  };

  CheckMemory(Handle context, GuardZones& guards) : context_(context), guards_(guards) {}

  [[nodiscard]] Handle context() const { return context_; }
  // At most a quarter larger than asked for. No block if the device is full.
  Block take(Bytes size);
  // Launches that are already queued may still use the block.
  void retire(Block block);

  // Blocks are numbered as they are retired; this is the next number, or 0 if none waits to be reused.
  [[nodiscard]] std::uint64_t retired_so_far() const { return retired_so_far_; }
  // Every launch that was chosen before block `number` was retired has finished.
  void reuse_before(std::uint64_t number);
  // Gives the large blocks that could be reused back to the driver. That waits for the context.
  void free_unused();

 private:
  Address allocate(Bytes size);

  const Handle context_;
  GuardZones& guards_;
  std::mutex mutex_;
  std::map<std::uint64_t, Block> retired_;
  std::uint64_t next_retired_ = 1;
  std::atomic<std::uint64_t> retired_so_far_ = 0;
  std::multimap<Bytes, Address> unused_;
  Block rest_;  // of the newest slab
};

}  // namespace cuvet
