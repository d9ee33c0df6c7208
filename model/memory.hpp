// The range table: every piece of memory that CUDA handed out or was told about, and what was freed lately.
// Where a framework has carved an allocation into tensors, an address is in its tensor.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "model/contents.hpp"
#include "model/tensors.hpp"

namespace cuvet {

class Memory {
 public:
  static constexpr std::size_t max_freed = 4096;

  // Whatever the new range overlaps was released by a path that no hook saw, and is forgotten.
  void add(Allocation allocation);
  // Undoes a `free` that the driver refused.
  void restore(Address start);
  void free(Address start, const Call& by);
  // Of a context or a module.
  void free_owned_by(Handle owner, const Call& by);
  void remove_range(Address start, Bytes size);
  void name_host_symbol(Address start, Address host_symbol);
  // One that lies in no known allocation is ignored.
  void add_tensor(Allocation tensor);
  void free_tensor(Address start, StackId by) { tensors_.free(start, by, last_tensor_change_ = tick()); }

  // While one lives, addresses are looked up among the tensors of another moment.
  class AsOf {
   public:
    AsOf(const Memory& memory, Viewpoint viewpoint)
        : memory_(memory), before_(std::exchange(memory.viewpoint_, viewpoint)) {}
    AsOf(const AsOf&) = delete;
    AsOf& operator=(const AsOf&) = delete;
    ~AsOf() { memory_.viewpoint_ = before_; }

   private:
    const Memory& memory_;
    Viewpoint before_;
  };

  using Entry = std::map<Address, Allocation>::const_iterator;
  // The end of `live` if no allocation holds the address.
  [[nodiscard]] Entry entry_holding(Address address) const {
    Recent& recent = recent_[raw(address) * 0x9E37'79B9'7F4A'7C15 >> (64 - recent_bits)];
    if (recent.address != address || recent.as_of != last_change_) recent = {address, last_change_, search(address)};
    return recent.entry;
  }
  // What the driver made: never a tensor.
  [[nodiscard]] const Allocation* allocation_holding(Address address) const {
    const auto entry = entry_holding(address);
    return entry != live_.end() ? &entry->second : nullptr;
  }
  // In a pool's block: the tensor, null where one has been freed, and elsewhere the block.
  [[nodiscard]] const Allocation* find(Address address) const {
    const Allocation* allocation = allocation_holding(address);
    if (allocation == nullptr || !allocation->is_pool_block()) return allocation;
    const Tensors::Found found = tensors_.find(address, viewpoint_);
    return found.live != nullptr || found.freed != nullptr ? found.live : allocation;
  }
  // A device variable has a copy in each context, and a managed one has one for all.
  [[nodiscard]] const Allocation* find_symbol(Handle module, const std::string& name, Handle context) const;
  [[nodiscard]] std::vector<const Allocation*> symbols_of(Handle module, Handle context) const;
  // The variable whose stand-in on the host holds an address: its copy in one context, or in any.
  [[nodiscard]] const Allocation* find_host_symbol(Address address, std::optional<Handle> context = {}) const;
  [[nodiscard]] const Freed* find_freed(Address address) const;
  [[nodiscard]] bool has_forgotten_frees() const { return forgot_frees_; }
  // Without tensors.
  [[nodiscard]] const std::map<Address, Allocation>& live() const { return live_; }
  [[nodiscard]] std::vector<const Allocation*> live_tensors() const { return tensors_.live(); }

  // What a pointer may reach: a tensor, an allocation, or a run of adjacent mappings.
  struct Extent {
    Address start{};
    Bytes size = 0;
  };
  [[nodiscard]] std::optional<Extent> extent_holding(Address address) const;
  // The same, but empty in place of nothing.
  struct Bounds : Extent {
    bool is_of_tensor = false;  // live or freed
  };
  [[nodiscard]] Bounds bounds_of(Address address) const;
  // In order of address. Tensors come and go too fast to be listed, so their blocks are.
  [[nodiscard]] std::vector<Extent> extents() const;

  // The bytes from `address` to the end of `allocation`, and of any mappings that continue it.
  [[nodiscard]] Bytes room(const Allocation& allocation, Address address) const;

  Contents& contents_of(const Allocation& allocation);
  // A copy or a memset has written part of an allocation. `bytes` is what it wrote, if that is known.
  Contents& write(const Allocation& target, Bytes offset, Bytes size, std::span<const std::uint8_t> bytes,
                  StackId stack);
  // A kernel, or a call that failed to, may have written an allocation. An instrumented kernel may mark each byte.
  enum class Writes : bool { unmarked, marked };
  void may_have_written(const Allocation& allocation, Writes writes = Writes::unmarked);
  // The same for any device memory.
  void may_have_written_anything(Writes writes = Writes::unmarked);
  // A launch that was taken to mark its writes has not run.
  void lose_marks() { unmarked_write_ = std::max(unmarked_write_, last_unmarked_ = tick()); }
  // Something may write this allocation, or any, from now on and unseen.
  void expose(const Allocation& allocation);
  void expose_everything() {
    wild_write_ = unmarked_write_ = ~Moment{0};
    last_unmarked_ = tick();
  }

  // Whether the copies on record and the kernels' marks tell of every byte that was written in the allocation.
  [[nodiscard]] bool tracks_writes(const Allocation& allocation) const;
  // The ranges of a buffer that copies wrote; nothing once all its bytes count as written.
  [[nodiscard]] std::optional<std::vector<Extent>> copied_ranges(Address buffer) const;
  // Changes whenever those may have.
  [[nodiscard]] Moment contents_version() const { return std::max({last_change_, last_copy_, last_unmarked_}); }
  // Whether only the copies on record have written the allocation since a moment.
  [[nodiscard]] bool is_untouched_since(const Allocation& allocation, Moment moment) const;

  Moment tick() { return ++now_; }
  [[nodiscard]] Moment now() const { return now_; }
  // Changes whenever an address may have become valid or invalid.
  [[nodiscard]] Moment last_change() const { return std::max(last_change_, last_tensor_change_); }
  // Changes whenever `extents` may have.
  [[nodiscard]] Moment extents_version() const { return last_change_; }
  [[nodiscard]] Moment last_copy() const { return last_copy_; }

 private:
  // Launches come back to the same few addresses, however many allocations there are.
  struct Recent {
    Address address{};
    Moment as_of = ~Moment{0};
    Entry entry = {};
  };
  static constexpr unsigned recent_bits = 10;

  [[nodiscard]] Entry search(Address address) const;

  mutable std::array<Recent, std::size_t{1} << recent_bits> recent_;
  std::map<Address, Allocation> live_;
  std::map<std::tuple<Handle, Handle, std::string>, Address, std::less<>> symbols_;  // by module, context and name
  std::map<Address, Freed> freed_;
  std::deque<std::pair<Address, Moment>> free_order_;
  Tensors tensors_;
  mutable Viewpoint viewpoint_;
  Moment last_tensor_change_ = 0;
  bool forgot_frees_ = false;
  Moment now_ = 0, wild_write_ = 0, last_change_ = 0, last_copy_ = 0, unmarked_write_ = 0, last_unmarked_ = 0;
};

}  // namespace cuvet
