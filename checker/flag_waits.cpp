#include "checker/flag_waits.hpp"

#include <bit>

#include "model/contents.hpp"

namespace cuvet {

void Reach::add(const Buffer& added) {
  const auto known = std::ranges::find(buffers, added.buffer, &Buffer::buffer);
  if (known == buffers.end()) return buffers.push_back(added);
  known->written |= added.written;
  known->polled |= added.polled;
}

bool is_shared_outside(const Allocation& buffer) {
  return !buffer.is_private() || (buffer.contents != nullptr && buffer.contents->exposed);
}

bool FlagWaits::prune(Newest& newest) const {
  std::erase_if(newest, [this](const auto& entry) { return !timeline_.is_pending(entry.second); });
  return !newest.empty();
}

void FlagWaits::prune(ByBuffer& all) const {
  for (auto entry = all.begin(); entry != all.end();)
    entry = prune(entry->second) ? std::next(entry) : all.erase(entry);
}

FlagWaits::Newest FlagWaits::unordered(Newest& newest, const Stream& stream, PointId point) const {
  prune(newest);
  std::vector<PointId> points;
  for (const auto& [other, its_point] : newest) {
    if (other != stream) points.push_back(its_point);
  }
  if (points.empty()) return {};
  const std::set<PointId> beside = timeline_.not_before(points, point).value_or(std::set(points.begin(), points.end()));
  Newest result = newest;
  std::erase_if(result, [&](const auto& entry) { return !beside.contains(entry.second); });
  return result;
}

void FlagWaits::link(const Stream& stream, PointId point) {
  linked_[stream] = std::max(linked_[stream], point);
  linked_until_ = std::max(linked_until_, point);
}

bool FlagWaits::polls(Address buffer, const Stream& stream, PointId point) {
  pollers_[buffer][stream] = point;
  if (unordered(writers_[buffer], stream, point).empty() && unordered(writers_[unknown_buffer], stream, point).empty())
    return false;
  link(stream, point);
  return true;
}

bool FlagWaits::writes(Address buffer, const Stream& stream, PointId point) {
  Newest& writers = writers_[buffer];
  // Streams come and go.
  if (writers.insert_or_assign(stream, point).second && std::has_single_bit(writers.size())) prune(writers);
  bool has_linked = false;
  for (auto& [polled, pollers] : pollers_) {
    if (buffer != unknown_buffer && buffer != polled) continue;
    for (const auto& [poller, its_point] : unordered(pollers, stream, point)) {
      link(poller, its_point);
      has_linked = true;
    }
  }
  return has_linked;
}

bool FlagWaits::add(const Stream& stream, PointId point, const Reach& reach) {
  bool has_linked = reach.polls_outside;
  for (const Reach::Buffer& reached : reach.buffers) {
    if (reached.written) has_linked |= writes(reached.buffer->start, stream, point);
    if (!reached.polled) continue;
    has_linked |= polls(reached.buffer->start, stream, point);
    if (!is_shared_outside(*reached.buffer)) continue;
    link(stream, point);
    has_linked = true;
  }
  if (reach.writes_unknown) has_linked |= writes(unknown_buffer, stream, point);
  if (reach.polls_unknown) has_linked |= polls(unknown_buffer, stream, point);
  if (reach.polls_outside) link(stream, point);
  // While a linked kernel runs, it may wait for any work, however late that is queued.
  if (prune(linked_)) linked_until_ = point;

  if (writers_.size() > sweep_at_) {
    prune(writers_);
    sweep_at_ = 2 * writers_.size() + 64;
  }
  return has_linked;
}

bool FlagWaits::may_link_later() {
  prune(pollers_);
  return !pollers_.empty();
}

}  // namespace cuvet
