#include "model/tensors.hpp"

#include <algorithm>

namespace cuvet {
namespace {

constexpr Moment still_live = Viewpoint::present;
constexpr std::size_t max_recalled = 100'000;

// The first entry that ends after an address.
template <class Map>
auto first_reaching(Map& tensors, Address address) {
  const auto next = tensors.lower_bound(address);
  if (next == tensors.begin() || (next != tensors.end() && next->first == address)) return next;
  const auto before = std::prev(next);
  return before->second.allocation.holds(address) ? before : next;
}

bool lives_at(const Freed& tensor, Moment moment) { return tensor.when == still_live || tensor.when > moment; }

Call free_by(Framework framework, StackId stack) { return {.name = name_of(framework), .stack = stack}; }

}  // namespace

Tensors::Entry Tensors::erase(Entry entry) {
  if (by_shortcut(entry->first) != nullptr) shortcuts_[shortcut_for(entry->first)] = {};
  return latest_.erase(entry);
}

void Tensors::add(const Allocation& tensor) {
  if (recalled_.size() > max_recalled) recalled_.clear();
  const Address start = tensor.start;
  Freed* entry = by_shortcut(start);
  // One that fits inside its forerunner overlaps no other.
  if (entry == nullptr || entry->allocation.size < tensor.size) {
    auto at = first_reaching(latest_, start);
    while (at != latest_.end() && at->first < tensor.end()) at = at->first == start ? std::next(at) : erase(at);
    entry = &latest_.try_emplace(at, start)->second;
    shortcuts_[shortcut_for(start)] = {start, entry};
  }
  entry->allocation = tensor;
  entry->when = still_live;
  entry->finding = FindingId::none;
}

void Tensors::free(Address start, StackId by, Moment now) {
  Freed* entry = by_shortcut(start);
  if (entry == nullptr && latest_.contains(start)) entry = &latest_.at(start);
  if (entry == nullptr || entry->when != still_live) return;
  const Allocation& tensor = entry->allocation;
  entry->by = free_by(tensor.framework, by);
  entry->when = now;

  const auto remember = [&](std::vector<Past>& past, std::size_t most) {
    if (past.size() == most) past.erase(past.begin(), past.begin() + std::ssize(past) / 2);
    past.push_back({start, tensor.size, tensor.born, now, tensor.allocated_at, by, tensor.kind, tensor.framework,
                    tensor.is_for_graph, tensor.contents});
  };
  remember(past_, max_past);
  if (tensor.is_for_graph) remember(past_of_graphs_, max_past_of_graphs);
}

void Tensors::forget_live(Address start, Bytes size) {
  const Address end{saturating_add(raw(start), size)};
  for (auto at = first_reaching(latest_, start); at != latest_.end() && at->first < end;)
    at = at->second.when == still_live ? erase(at) : std::next(at);
}

void Tensors::forget(Address start, Bytes size) {
  const Address end{saturating_add(raw(start), size)};
  for (auto at = first_reaching(latest_, start); at != latest_.end() && at->first < end;) at = erase(at);
}

const Freed* Tensors::recall(Address address, Moment moment, const std::vector<Past>& past) const {
  const auto [entry, is_new] = recalled_.try_emplace({address, moment, &past});
  if (is_new) {
    const auto held = [&](const Past& p) { return address - p.start < p.size && p.born <= moment; };
    const auto later = std::ranges::upper_bound(past, moment, {}, &Past::died);
    const Past* found = nullptr;
    if (const auto live = std::find_if(later, past.end(), held); live != past.end()) {
      found = &*live;
    } else if (const auto freed = std::find_if(std::reverse_iterator(later), past.rend(), held); freed != past.rend()) {
      found = &*freed;
    }
    if (found != nullptr) {
      entry->second = {{.kind = found->kind,
                        .start = found->start,
                        .size = found->size,
                        .allocated_at = found->allocated_at,
                        .pooled = true,
                        .born = found->born,
                        .contents = found->contents,
                        .framework = found->framework,
                        .is_for_graph = found->is_for_graph},
                       free_by(found->framework, found->freed_at),
                       found->died};
    }
  }
  return entry->second ? &*entry->second : nullptr;
}

const Freed* Tensors::latest_at(Address address, Moment moment, const std::vector<Past>& past) const {
  const Freed* latest = by_shortcut(address);
  if (latest == nullptr) {
    const auto at = first_reaching(latest_, address);
    if (at != latest_.end() && at->first <= address) latest = &at->second;
  }
  if (latest != nullptr && latest->allocation.born <= moment) return latest;
  return moment != Viewpoint::present ? recall(address, moment, past) : nullptr;
}

Tensors::Found Tensors::find(Address address, const Viewpoint& viewpoint) const {
  if (viewpoint.recorded) {
    const Freed* own = latest_at(address, *viewpoint.recorded, past_of_graphs_);
    if (own != nullptr && own->allocation.is_for_graph)
      return {lives_at(*own, *viewpoint.recorded) ? &own->allocation : nullptr};
  }
  const Freed* tensor = latest_at(address, viewpoint.when, past_);
  if (tensor == nullptr) return {};
  const bool is_live = lives_at(*tensor, viewpoint.when);
  // Graphs that share a pool use the same memory for tensors of their own.
  if (tensor->allocation.is_for_graph && (viewpoint.recorded || !is_live)) return {};
  return is_live ? Found{&tensor->allocation} : Found{nullptr, tensor};
}

std::vector<const Allocation*> Tensors::live() const {
  std::vector<const Allocation*> tensors;
  for (const auto& [start, tensor] : latest_) {
    if (tensor.when == still_live) tensors.push_back(&tensor.allocation);
  }
  return tensors;
}

}  // namespace cuvet
