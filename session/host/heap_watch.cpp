#include "session/host/heap_watch.hpp"

#include <cerrno>

#include "session/host/allocation_stacks.hpp"
#include "session/host/heap.hpp"
#include "session/host/spare_stack.hpp"

namespace cuvet::heap {
namespace {

class BlockWatch final : public HostWatch {
 public:
  BlockWatch(const HeapBlock& block, Stacks& all_stacks)
      : HostWatch(
            {.kind = HostObject::Kind::heap,
             .start = block.start,
             .size = block.size,
             .allocated_at = block.site != Address{} ? all_stacks.intern(stack_of_site(block.site)) : StackId::none}),
        stacks(all_stacks),
        site_(block.site) {}

  std::optional<End> end(StackId) override {
    if (!is_freed || is_back()) return {};
    return End{End::Kind::freed, freed_at};
  }

  Stacks& stacks;
  std::atomic<bool> is_freed = false;
  std::atomic<StackId> freed_at = StackId::none;

 private:
  // A program may keep its graph for as long as a buffer that it makes anew has the same address.
  [[nodiscard]] bool is_back() const {
    const std::optional<HeapBlock> now = find(object.start, true);
    if (!now || now->start != object.start) return false;
    const std::span<const Address> old_site = stack_of_site(site_), new_site = stack_of_site(now->site);
    const std::size_t frames = std::min(old_site.size(), new_site.size());
    return std::ranges::equal(old_site.first(frames), new_site.first(frames));
  }

  const Address site_;
};

// How many watched blocks start at the addresses of each hash, so that other frees take no lock.
constinit std::array<std::atomic<std::uint32_t>, 4096> watches_by_hash{};
std::atomic<std::uint32_t>& watches_like(Address start) { return watches_by_hash[mix(0, raw(start)) % 4096]; }

// The table allocates and frees too.
constinit thread_local bool holds_watches [[gnu::tls_model("initial-exec")]] = false;

using Watches = std::unordered_map<Address, std::shared_ptr<BlockWatch>>;
constinit std::mutex watches_mutex;
constinit Watches* all_watches = nullptr;  // blocks are freed after every destructor has run

template <class Work>
std::shared_ptr<BlockWatch> with_watches(Work work) {
  const std::lock_guard lock(watches_mutex);
  holds_watches = true;
  if (all_watches == nullptr) all_watches = new Watches;
  std::shared_ptr<BlockWatch> result = work(*all_watches);
  holds_watches = false;
  return result;
}

}  // namespace

std::shared_ptr<HostWatch> watch(Address address, Stacks& stacks) {
  const std::optional<HeapBlock> block = find(address, true);
  if (!block) return nullptr;
  const auto fresh = std::make_shared<BlockWatch>(*block, stacks);
  has_watches = true;
  return with_watches([&](Watches& watches) {
    const auto [entry, is_new] = watches.try_emplace(block->start, fresh);
    if (is_new) ++watches_like(block->start);
    return entry->second;
  });
}

void end_watch(const void* block, const void* slot) noexcept {
  const Address start = address_of(block);
  if (watches_like(start).load(std::memory_order_relaxed) == 0 || holds_watches) return;
  const int saved = errno;
  const std::shared_ptr<BlockWatch> ended = with_watches([start](Watches& watches) {
    const auto entry = watches.extract(start);
    if (entry) --watches_like(start);
    return entry ? entry.mapped() : nullptr;
  });
  if (ended != nullptr) {
    call_with_room(slot, [&] {
      try {
        ended->freed_at = ended->stacks.capture_from(static_cast<const Address*>(slot));
      } catch (const std::bad_alloc&) {
        ended->freed_at = StackId::none;
      }
    });
    ended->is_freed = true;
  }
  errno = saved;
}

}  // namespace cuvet::heap
