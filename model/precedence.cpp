#include "model/precedence.hpp"

#include <map>

namespace cuvet {

PointId Precedence::add(const Point& point) {
  for (; !nodes_.empty() && (nodes_.front().reached || nodes_.size() == capacity); ++first_) {
    if (!nodes_.front().reached) newest_lost_ = nodes_.front().id;
    nodes_.pop_front();
  }
  const PointId id{first_ + nodes_.size()};
  const Node* before = pending(point.previous);
  const bool is_plain =
      before != nullptr && before->point.stream == point.stream && before->point.awaited == PointId::none;
  nodes_.push_back({point, id, is_plain ? before->last_wait : point.previous});
  return id;
}

std::optional<std::set<PointId>> Precedence::not_before(const std::vector<PointId>& points, PointId later) const {
  constexpr std::size_t max_steps = 1024;
  std::set<PointId> left;
  std::map<Stream, std::set<PointId>> by_stream;
  for (const PointId id : points) {
    if (!is_pending(id)) continue;
    by_stream[pending(id)->point.stream].insert(id);
    left.insert(id);
  }
  std::size_t steps = 0;
  const auto visit = [&](const Node& node) {
    if (const auto found = by_stream.find(node.point.stream); found != by_stream.end()) {
      for (std::set<PointId>& ids = found->second; !ids.empty() && *ids.begin() <= node.id; ids.erase(ids.begin()))
        left.erase(*ids.begin());
    }
    // A point comes after no point that was made later.
    return !left.empty() && node.id > *left.begin() && ++steps <= max_steps;
  };
  walk({later}, visit, true);
  return left.empty() || steps <= max_steps ? std::optional(std::move(left)) : std::nullopt;
}

}  // namespace cuvet
