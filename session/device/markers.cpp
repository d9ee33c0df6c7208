#include "session/device/markers.hpp"

#include <algorithm>

namespace cuvet {
namespace {

constexpr std::size_t max_streams = 16384;

std::uint64_t read_marker(const std::uint64_t& place) { return __atomic_load_n(&place, __ATOMIC_ACQUIRE); }

int write_marker(const Stream& stream, Address place, std::uint64_t value) {
  return driver().write_value(to_driver(stream), raw(place), value, 0);
}

}  // namespace

std::shared_ptr<Markers::Page> Markers::page_of(Handle context) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<Page>& entry = pages_[context];
  if (entry == nullptr) entry = std::make_shared<Page>();
  std::shared_ptr<Page> page = entry;
  lock.unlock();
  std::call_once(page->made, [&] {
    if (const Driver::InContext in_context(context); in_context)
      page->memory =
          MappedMemory::create(max_streams * sizeof(Slot) + GraphMarkers::Words::count * sizeof(std::uint64_t));
  });
  return page;
}

Markers::Place* Markers::known_place(const Stream& stream) {
  std::atomic<Place*>& recent =
      recent_[(static_cast<std::uint64_t>(stream.handle) ^ static_cast<std::uint64_t>(stream.context)) %
              recent_.size()];
  if (Place* place = recent; place != nullptr && place->stream == stream) return place;
  const std::lock_guard lock(mutex_);
  const auto page = pages_.find(stream.context);
  if (page == pages_.end() || !page->second->streams.contains(stream)) return nullptr;
  return recent = page->second->streams.at(stream);
}

Markers::Place* Markers::place_of(const Stream& stream) {
  if (Place* known = known_place(stream)) return known;
  const std::shared_ptr<Page> page = page_of(stream.context);
  const std::lock_guard lock(mutex_);
  if (page->streams.contains(stream)) return page->streams.at(stream);
  page->lacks_streams = page->memory == nullptr || page->streams.size() == max_streams;
  if (page->lacks_streams) return nullptr;
  const Slot* slot = page->memory->as<Slot>() + page->streams.size();
  return page->streams[stream] = &places_.emplace_back(stream, slot, page->memory->on_device(slot));
}

void Markers::prepare(const Stream& stream) { place_of(stream); }

void Markers::expect(const Stream& stream, Sequence launch) {
  if (Place* place = launch != 0 ? known_place(stream) : nullptr)
    place->newest.store(launch, std::memory_order_release);
}

void Markers::mark_launch(const Stream& stream, Sequence launch) {
  Place* place = known_place(stream);
  if (place == nullptr) return;
  const int result = write_marker(stream, place->on_device + offsetof(Slot, launch), launch);
  // After a fault the markers that were written before it still hold.
  if (result != status::success && !status::is_sticky(result)) place->is_complete = false;
}

std::optional<Marker> Markers::mark_copy(const Stream& stream) {
  const Place* place = place_of(stream);
  const std::uint64_t number = ++copies_;
  if (place == nullptr || write_marker(stream, place->on_device + offsetof(Slot, copy), number) != status::success)
    return {};
  return Marker{stream, number};
}

std::shared_ptr<GraphMarkers> Markers::for_new_graph(const GraphShape& shape, Handle context,
                                                     const std::function<bool(bool)>& may_load) {
  const std::shared_ptr<Page> page = page_of(context);
  const std::shared_ptr<const MappedMemory> memory = page->memory;
  const Driver::InContext in_context(context);
  if (memory == nullptr || !in_context) return nullptr;
  const std::lock_guard lock(page->loading);
  if (page->graph_kernel == nullptr && may_load(!std::exchange(page->has_tried_loading, true)))
    page->graph_kernel = GraphMarkers::load_kernel();
  if (page->graph_kernel == nullptr) return nullptr;
  const auto* words = reinterpret_cast<const std::uint64_t*>(memory->as<Slot>() + max_streams);
  return std::make_shared<GraphMarkers>(shape, page->graph_kernel, GraphMarkers::Words{memory, words});
}

void Markers::set_for(Handle executable, std::shared_ptr<GraphMarkers> markers) {
  const std::lock_guard lock(mutex_);
  graphs_.erase(executable);
  if (markers != nullptr) graphs_[executable] = std::move(markers);
}

std::shared_ptr<GraphMarkers> Markers::of(Handle executable) {
  const std::lock_guard lock(mutex_);
  return graphs_.contains(executable) ? graphs_.at(executable) : nullptr;
}

bool Markers::has_passed(Marker marker) {
  const std::lock_guard lock(mutex_);
  const auto page = pages_.find(marker.stream.context);
  if (page == pages_.end() || !page->second->streams.contains(marker.stream)) return true;
  return read_marker(page->second->streams.at(marker.stream)->slot->copy) >= marker.number;
}

bool Markers::have_all_passed(Handle context) {
  const std::shared_ptr<Page> page = page_of(context);
  const std::lock_guard lock(mutex_);
  return !page->lacks_streams && std::all_of(page->streams.begin(), page->streams.end(), [](const auto& entry) {
    return read_marker(entry.second->slot->launch) >= entry.second->newest;
  });
}

std::vector<event::StreamReached> Markers::progress(Handle context) {
  const std::lock_guard lock(mutex_);
  std::vector<event::StreamReached> progress;
  const auto page = pages_.find(context);
  if (page == pages_.end()) return progress;
  for (const auto& [stream, place] : page->second->streams) {
    if (place->is_complete) progress.push_back({stream, read_marker(place->slot->launch)});
  }
  return progress;
}

void Markers::forget(Handle context) {
  const std::lock_guard lock(mutex_);
  if (pages_.erase(context) != 0) std::ranges::fill(recent_, nullptr);
}

}  // namespace cuvet
