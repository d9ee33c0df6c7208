#include "model/memory.hpp"

namespace cuvet {
namespace {

// The entry of a map of ranges that holds an address, or the map's end.
template <class Map, class Range>
auto holding(Map& map, Address address, Range range_of) {
  auto next = map.upper_bound(address);
  return next != map.begin() && range_of((--next)->second).holds(address) ? next : map.end();
}

template <class Map, class Range>
void erase_overlapping(Map& map, Address start, Bytes size, Range range_of) {
  const auto first = holding(map, start, range_of);
  map.erase(first != map.end() ? first : map.lower_bound(start),
            map.lower_bound(Address{saturating_add(raw(start), size)}));
}

bool continues(const Allocation& first, const Allocation& second) {
  return first.kind == Allocation::Kind::mapped && second.kind == first.kind && first.end() == second.start;
}

const Allocation& itself(const Allocation& allocation) { return allocation; }
const Allocation& once(const Freed& freed) { return freed.allocation; }

}  // namespace

void Memory::add(Allocation allocation) {
  if (allocation.size == 0) return;
  const Allocation* known = allocation_holding(allocation.start);
  // The runtime looks a symbol up again for every copy.
  if (known != nullptr && !known->name.empty() && known->name == allocation.name && known->owner == allocation.owner &&
      known->context == allocation.context)
    return;
  remove_range(allocation.start, allocation.size);
  erase_overlapping(freed_, allocation.start, allocation.size, once);
  tensors_.forget(allocation.start, allocation.size);
  allocation.born = now_;
  if (!allocation.name.empty()) symbols_[{allocation.owner, allocation.context, allocation.name}] = allocation.start;
  live_.emplace(allocation.start, std::move(allocation));  // remove_range has marked the change
}

void Memory::add_tensor(Allocation tensor) {
  const Allocation* first = allocation_holding(tensor.start);
  if (first == nullptr || tensor.size == 0) return;
  // A tensor may span several mappings.
  for (const Allocation* block = first; block != nullptr;
       block = block->end() < tensor.end() ? allocation_holding(block->end()) : nullptr) {
    if (block->is_pool_block()) continue;
    Allocation& carved = live_.at(block->start);
    carved.is_carved = true;
    carved.framework = tensor.framework;
    expose(carved);  // copies are now put down to its tensors
  }
  const bool is_special = first->kind == Allocation::Kind::managed || first->is_on_host();
  tensor.kind = is_special ? first->kind : Allocation::Kind::device;
  tensor.pooled = true;
  tensor.born = last_tensor_change_ = tick();
  tensors_.add(tensor);
}

void Memory::free(Address start, const Call& by) {
  auto node = live_.extract(start);
  if (node.empty()) return;
  last_change_ = tick();
  if (node.mapped().is_pool_block()) tensors_.forget_live(start, node.mapped().size);
  freed_[start] = {std::move(node.mapped()), by, now_};
  free_order_.emplace_back(start, now_);
  if (free_order_.size() <= max_freed) return;
  const auto oldest = freed_.find(free_order_.front().first);
  if (oldest != freed_.end() && oldest->second.when == free_order_.front().second) {
    freed_.erase(oldest);
    forgot_frees_ = true;
  }
  free_order_.pop_front();
}

void Memory::restore(Address start) {
  if (auto node = freed_.extract(start)) live_.emplace(start, std::move(node.mapped().allocation));
  last_change_ = tick();
}

void Memory::free_owned_by(Handle owner, const Call& by) {
  if (owner == Handle::none) return;
  for (auto at = live_.begin(); at != live_.end();) {
    const Allocation& allocation = (at++)->second;
    if (allocation.owner == owner || allocation.context == owner) free(allocation.start, by);
  }
  std::erase_if(symbols_, [owner](const auto& entry) {
    return std::get<0>(entry.first) == owner || std::get<1>(entry.first) == owner;
  });
}

void Memory::remove_range(Address start, Bytes size) {
  erase_overlapping(live_, start, size, itself);
  tensors_.forget_live(start, size);
  last_change_ = tick();
}

void Memory::name_host_symbol(Address start, Address host_symbol) {
  if (const auto found = live_.find(start); found != live_.end()) found->second.host_symbol = host_symbol;
}

Memory::Entry Memory::search(Address address) const { return holding(live_, address, itself); }

const Allocation* Memory::find_symbol(Handle module, const std::string& name, Handle context) const {
  for (const Handle where : {context, Handle::none}) {
    const auto found = symbols_.find(std::tie(module, where, name));
    const Allocation* variable = found != symbols_.end() ? find(found->second) : nullptr;
    if (variable != nullptr && variable->name == name) return variable;
  }
  return nullptr;
}

std::vector<const Allocation*> Memory::symbols_of(Handle module, Handle context) const {
  std::vector<const Allocation*> variables;
  for (auto at = symbols_.lower_bound(std::tuple(module, Handle::none, std::string()));
       at != symbols_.end() && std::get<0>(at->first) == module; ++at) {
    const Allocation* variable = find(at->second);
    if (variable != nullptr && variable == find_symbol(module, variable->name, context)) variables.push_back(variable);
  }
  return variables;
}

const Allocation* Memory::find_host_symbol(Address address, std::optional<Handle> context) const {
  for (const auto& [key, start] : symbols_) {
    const Allocation* variable = find(start);
    if (variable == nullptr || raw(variable->host_symbol) == 0 || address - variable->host_symbol >= variable->size)
      continue;
    if (!context || variable->context == context || variable->context == Handle::none) return variable;
  }
  return nullptr;
}

const Freed* Memory::find_freed(Address address) const {
  // A tensor that was remembered says nothing of memory that is no longer a pool's.
  const Allocation* block = allocation_holding(address);
  const Freed* tensor = block == nullptr || block->is_pool_block() ? tensors_.find(address, viewpoint_).freed : nullptr;
  if (tensor != nullptr) return tensor;
  const auto found = holding(freed_, address, once);
  return found != freed_.end() ? &found->second : nullptr;
}

std::optional<Memory::Extent> Memory::extent_holding(Address address) const {
  const Extent extent = bounds_of(address);
  return extent.start != Address{} ? std::optional(extent) : std::nullopt;
}

Memory::Bounds Memory::bounds_of(Address address) const {
  auto first = entry_holding(address);
  if (first == live_.end()) return {};
  if (first->second.is_pool_block()) {
    const Tensors::Found found = tensors_.find(address, viewpoint_);
    if (found.freed != nullptr) return {{}, true};
    if (found.live != nullptr) return {{found.live->start, found.live->size}, true};
  }
  while (first != live_.begin() && continues(std::prev(first)->second, first->second)) --first;
  return {{first->first, room(first->second, first->first)}};
}

std::vector<Memory::Extent> Memory::extents() const {
  std::vector<Extent> all;
  const Allocation* previous = nullptr;
  for (const auto& [start, allocation] : live_) {
    if (previous == nullptr || !continues(*previous, allocation)) all.push_back({start});
    all.back().size += allocation.size;
    previous = &allocation;
  }
  return all;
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

Contents& Memory::contents_of(const Allocation& allocation) {
  if (allocation.contents == nullptr) allocation.contents = std::make_shared<Contents>();
  return *allocation.contents;
}

Contents& Memory::write(const Allocation& target, Bytes offset, Bytes size, std::span<const std::uint8_t> bytes,
                        StackId stack) {
  Contents& contents = contents_of(target);
  contents.write(offset, size, bytes, stack, last_copy_ = tick());
  return contents;
}

void Memory::may_have_written(const Allocation& allocation, Writes writes) {
  Contents& contents = contents_of(allocation);
  contents.kernel_wrote = tick();
  if (writes == Writes::unmarked && !std::exchange(contents.has_unmarked_writes, true)) last_unmarked_ = now_;
}

void Memory::may_have_written_anything(Writes writes) {
  wild_write_ = std::max(wild_write_, tick());
  // Nothing changes if no buffer has been made since the last such write.
  if (writes == Writes::unmarked && unmarked_write_ <= last_change_) lose_marks();
}

void Memory::expose(const Allocation& allocation) {
  contents_of(allocation).exposed = true;
  last_unmarked_ = tick();
}

bool Memory::tracks_writes(const Allocation& allocation) const {
  // A variable starts with values of its own.
  if (!allocation.is_private() || allocation.is_tensor() || allocation.kind == Allocation::Kind::symbol ||
      unmarked_write_ > allocation.born)
    return false;
  return allocation.contents == nullptr || (!allocation.contents->exposed && !allocation.contents->has_unmarked_writes);
}

std::optional<std::vector<Memory::Extent>> Memory::copied_ranges(Address buffer) const {
  const Allocation* allocation = allocation_holding(buffer);
  if (allocation == nullptr || !tracks_writes(*allocation)) return {};
  std::vector<Extent> ranges;
  if (allocation->contents == nullptr) return ranges;
  if (allocation->contents->written.covers(0, allocation->size)) return {};
  for (const auto& [begin, end] : allocation->contents->written.ranges()) {
    if (begin < allocation->size)
      ranges.push_back({allocation->start + begin, std::min(end, allocation->size) - begin});
  }
  return ranges;
}

bool Memory::is_untouched_since(const Allocation& allocation, Moment moment) const {
  const Contents* contents = allocation.contents.get();
  // Frameworks let tensors share memory in ways that no hook sees.
  if (allocation.is_tensor()) return false;
  return wild_write_ <= moment && (contents == nullptr || (!contents->exposed && contents->kernel_wrote <= moment));
}

}  // namespace cuvet
