#include "interpose/heap_records.hpp"

#include <cerrno>

namespace cuvet {
namespace {

void* reserve(std::size_t size) {
  const int saved = errno;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory != MAP_FAILED) madvise(memory, size, MADV_NOHUGEPAGE);  // most of it is never touched
  errno = saved;
  return memory != MAP_FAILED ? memory : nullptr;
}

}  // namespace

bool HeapRecords::start() {
  auto* next = static_cast<std::atomic<Slot*>*>(reserve(2 * leaves(0) * sizeof(std::atomic<Slot*>)));
  for (unsigned tier = 0; next != nullptr && tier < tiers; next += leaves(tier++)) directories_[tier] = next;
  return next != nullptr;
}

HeapRecords::Slot* HeapRecords::grow(unsigned tier, std::uint64_t granule) {
  constexpr std::size_t leaf_bytes = sizeof(Slot) << leaf_bits;
  auto* leaf = static_cast<Slot*>(granule >> leaf_bits < leaves(tier) ? reserve(leaf_bytes) : nullptr);
  if (leaf == nullptr) return nullptr;
  Slot* none = nullptr;
  if (!directories_[tier][granule >> leaf_bits].compare_exchange_strong(none, leaf)) munmap(leaf, leaf_bytes);
  return slot_at(tier, granule);
}

std::optional<HeapBlock> HeapRecords::find(Address address) const {
  for (unsigned tier = 0; tier < tiers; ++tier) {
    const std::uint64_t here = raw(address) >> shift(tier);
    const std::uint64_t reach = tier == tiers - 1 ? (largest_ >> shift(tier)) + 1 : 4;
    for (std::uint64_t back = 0; back <= std::min(reach, here); ++back) {
      const Slot* slot = slot_at(tier, here - back);
      const std::uint64_t place = slot != nullptr ? slot->place.load(std::memory_order_relaxed) : 0;
      const Address start{((here - back) << shift(tier)) + ((place & ((1ULL << offset_bits) - 1)) << 4)};
      const Bytes size = place >> offset_bits;
      if (address - start < size) return HeapBlock{start, size, Address{slot->site.load(std::memory_order_relaxed)}};
    }
  }
  return {};
}

}  // namespace cuvet
