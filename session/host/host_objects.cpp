#include "session/host/host_objects.hpp"

#include "session/host/allocation_stacks.hpp"
#include "session/host/heap.hpp"
#include "session/host/heap_watch.hpp"
#include "session/host/loaded_files.hpp"
#include "session/host/local_watch.hpp"

namespace cuvet {
namespace {

constexpr std::size_t max_globals = 100'000;
constexpr Bytes max_stack = Bytes{1} << 30;

// An optimiser may give two variables one place. The roomier is the one that cannot be accused wrongly.
std::optional<HostObject> roomiest(const std::vector<HostObject>& objects, Address address) {
  const HostObject* best = nullptr;
  for (const HostObject& object : objects) {
    if (object.holds(address) && (best == nullptr || object.start + object.size > best->start + best->size))
      best = &object;
  }
  return best != nullptr ? std::optional(*best) : std::nullopt;
}

}  // namespace

std::optional<HostObject> HostObjects::find(Address address, StackId running, bool confirm) {
  if (const std::optional<HeapBlock> block = heap::find(address, confirm)) {
    return HostObject{.kind = HostObject::Kind::heap,
                      .start = block->start,
                      .size = block->size,
                      .allocated_at = confirm && block->site != Address{}
                                          ? stacks_.intern(heap::stack_of_site(block->site))
                                          : StackId::none};
  }
  if (std::optional<HostObject> local = local_at(address, running, confirm)) return local;
  return global_at(address, confirm);
}

std::shared_ptr<HostWatch> HostObjects::watch(Address address, StackId running) {
  if (std::shared_ptr<HostWatch> block = heap::watch(address, stacks_)) return block;
  std::shared_ptr<HostWatch> local = watch_local(address, running, stacks_, *this);
  if (local != nullptr) has_watched_locals_ = true;
  return local;
}

std::optional<HostObject> HostObjects::global_at(Address address, bool confirm) {
  std::unique_lock lock(mutex_);
  if (auto known = globals_.upper_bound(address); !confirm && known != globals_.begin()) {
    if ((--known)->second.holds(address)) return known->second;
    if (known->first == address) return {};
  }
  lock.unlock();
  if (!is_in_loaded_file(address)) return {};
  std::optional<HostObject> found = remote_.ask(message::FindGlobal{address, confirm});
  lock.lock();
  if (globals_.size() > max_globals) globals_.clear();
  globals_[found ? found->start : address] = found.value_or(HostObject());
  return found;
}

std::optional<HostObject> HostObjects::local_at(Address address, StackId running, bool confirm) {
  const Address here = outermost_hook_frame();
  if (running == StackId::none || here == Address{} || address - here > max_stack) return {};
  const auto ask = [this] { return remote_.ask(message::FindLocals{stacks_.live_frames()}); };
  if (confirm) return roomiest(ask(), address);

  std::unique_lock lock(mutex_);
  if (!locals_.contains(running)) {
    lock.unlock();
    std::vector<HostObject> locals = ask();
    for (HostObject& local : locals) local.start = Address{local.start - here};
    lock.lock();
    locals_.try_emplace(running, std::move(locals));
  }
  std::optional<HostObject> found = roomiest(locals_.at(running), Address{address - here});
  if (found) found->start = here + raw(found->start);
  return found;
}

}  // namespace cuvet
