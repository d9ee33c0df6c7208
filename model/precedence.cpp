#include "model/precedence.hpp"

namespace cuvet {

PointId Precedence::add(const Point& point) {
  for (; !nodes_.empty() && (nodes_.front().reached || nodes_.size() == capacity); ++first_) nodes_.pop_front();
  const PointId id{first_ + nodes_.size()};
  nodes_.push_back({point, id});
  return id;
}

std::optional<std::set<PointId>> Precedence::not_before(const std::vector<PointId>& points, PointId later) const {
  constexpr std::size_t max_steps = 4096;
  std::set<PointId> left(points.begin(), points.end());
  std::size_t steps = 0;
  walk({later}, [&](const Node& node) {
    left.erase(node.id);
    // A point comes after no point that was made later.
    return !left.empty() && node.id > *left.begin() && ++steps <= max_steps;
  });
  return left.empty() || steps <= max_steps ? std::optional(std::move(left)) : std::nullopt;
}

}  // namespace cuvet
