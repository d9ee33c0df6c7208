// Which heap block holds an address. Every malloc of every process pays for this, so it takes no lock: a block is
// one entry in a sparse table, indexed by its address.
#pragma once

#include <sys/mman.h>

#include <atomic>
#include <bit>
#include <optional>

#include "model/types.hpp"

namespace cuvet {

struct HeapBlock {
  Address start;
  Bytes size;
  Address site;  // the return address of the allocating call
};

// Blocks are sorted into tiers by their footprint: their size with the allocator's overhead, at least 32. A tier's
// granule is no larger than its footprints, so at most one block starts in each, and a lookup goes back only a
// few granules. A block costs 16 to 64 bytes.
class HeapRecords {
 public:
  // False if there is no address space for the table.
  bool start();

  void add(const HeapBlock& block, Bytes footprint) {
    const unsigned tier = tier_of(footprint);
    Slot* slot = slot_at(tier, raw(block.start) >> shift(tier));
    if (slot == nullptr && (slot = grow(tier, raw(block.start) >> shift(tier))) == nullptr) return;
    if (tier == tiers - 1 && footprint > largest_) largest_ = footprint;
    const std::uint64_t offset = raw(block.start) & ((1ULL << shift(tier)) - 1);
    slot->site.store(raw(block.site), std::memory_order_relaxed);
    slot->place.store(block.size << offset_bits | offset >> 4, std::memory_order_relaxed);
  }

  void remove(Address start, Bytes footprint) {
    const unsigned tier = tier_of(footprint);
    if (Slot* slot = slot_at(tier, raw(start) >> shift(tier))) slot->place.store(0, std::memory_order_relaxed);
  }

  [[nodiscard]] std::optional<HeapBlock> find(Address address) const;

 private:
  struct Slot {
    std::atomic<std::uint64_t> place;  // the size, and the offset in the granule in units of 16
    std::atomic<std::uint64_t> site;
  };

  static constexpr unsigned tiers = 12, offset_bits = 24, leaf_bits = 20, address_bits = 47;

  static constexpr unsigned shift(unsigned tier) { return 5 + 2 * tier; }
  static constexpr std::uint64_t leaves(unsigned tier) { return (1ULL << (address_bits - leaf_bits)) >> shift(tier); }
  static unsigned tier_of(Bytes footprint) {
    return std::min(static_cast<unsigned>(std::bit_width(footprint | 32) - 6) / 2, tiers - 1);
  }

  [[nodiscard]] Slot* slot_at(unsigned tier, std::uint64_t granule) const {
    if (granule >> leaf_bits >= leaves(tier)) return nullptr;
    Slot* leaf = directories_[tier][granule >> leaf_bits].load(std::memory_order_acquire);
    return leaf != nullptr ? leaf + (granule & ((1ULL << leaf_bits) - 1)) : nullptr;
  }

  Slot* grow(unsigned tier, std::uint64_t granule);

  std::atomic<Slot*>* directories_[tiers] = {};
  std::atomic<Bytes> largest_ = 0;
};

}  // namespace cuvet
