#include "session/instrumented/check_memory.hpp"

#include <bit>

namespace cuvet {
namespace {

// A slab of whole pages does not lie among the program's small buffers.
constexpr Bytes slab_size = Bytes{2} << 20, large_block = slab_size / 2;

// Four sizes for each power of two, so that blocks fit later requests.
Bytes block_size_for(Bytes size) {
  const Bytes step = std::max(std::bit_floor(size) / 4, Bytes{64});
  return (size + step - 1) / step * step;
}

}  // namespace

Address CheckMemory::allocate(Bytes size) {
  const Driver::Relaxed relaxed;
  CUdeviceptr start = 0;
  if (driver().allocate(&start, size) != CUDA_SUCCESS) return {};
  guards_.hide(Address{start}, size, context_);
  return Address{start};
}

CheckMemory::Block CheckMemory::take(Bytes size) {
  size = block_size_for(size);
  const std::lock_guard lock(mutex_);
  if (const auto found = unused_.find(size); found != unused_.end()) return {unused_.extract(found).mapped(), size};
  if (size > large_block) {
    const Address start = allocate(size);
    return {start, start != Address{} ? size : 0};
  }
  if (size > rest_.size) {
    const Address slab = allocate(slab_size);
    if (slab == Address{}) return {};
    rest_ = {slab, slab_size};
  }
  rest_.size -= size;
  return {std::exchange(rest_.start, rest_.start + size), size};
}

void CheckMemory::retire(Block block) {
  const std::lock_guard lock(mutex_);
  if (block.size == 0) return;
  retired_[next_retired_++] = block;
  retired_so_far_ = next_retired_;
}

void CheckMemory::reuse_before(std::uint64_t number) {
  const std::lock_guard lock(mutex_);
  for (auto at = retired_.begin(); at != retired_.end() && at->first < number; at = retired_.erase(at))
    unused_.emplace(at->second.size, at->second.start);
  if (retired_.empty()) retired_so_far_ = 0;
}

void CheckMemory::free_unused() {
  const std::lock_guard lock(mutex_);
  for (auto at = unused_.upper_bound(large_block); at != unused_.end(); at = unused_.erase(at)) {
    guards_.forget_buffer(at->second);
    driver().free(raw(at->second));
  }
}

}  // namespace cuvet
