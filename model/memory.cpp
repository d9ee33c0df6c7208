#include "model/memory.hpp"

namespace cuvet {

void Memory::add(Allocation allocation) {
  if (allocation.size == 0) return;
  const Allocation* known = find(allocation.start);
  // The runtime looks a symbol up again for every copy.
  if (known != nullptr && known->kind == Allocation::Kind::symbol && known->name == allocation.name) return;
  remove_range(allocation.start, allocation.size);
  live_.emplace(allocation.start, std::move(allocation));
}

void Memory::remove(Address start) { live_.erase(start); }

void Memory::remove_range(Address start, Bytes size) {
  const Allocation* first = find(start);
  live_.erase(live_.lower_bound(first != nullptr ? first->start : start), live_.lower_bound(start + size));
}

void Memory::remove_owned_by(Handle owner) {
  std::erase_if(live_, [owner](const auto& entry) { return entry.second.owner == owner; });
}

const Allocation* Memory::find(Address address) const {
  auto next = live_.upper_bound(address);
  return next != live_.begin() && (--next)->second.holds(address) ? &next->second : nullptr;
}

Bytes Memory::room(const Allocation& allocation, Address address) const {
  Address end = allocation.end();
  if (allocation.kind == Allocation::Kind::mapped) {
    for (auto next = live_.find(end); next != live_.end() && next->first == end && next->second.kind == allocation.kind;
         ++next) {
      end = next->second.end();
    }
  }
  return end - address;
}

}  // namespace cuvet
