// What is ordered before what: a graph of points in streams. A clock for each stream would grow with the square of
// the streams; here each wait adds one point.
#pragma once

#include <deque>
#include <optional>
#include <set>

#include "model/types.hpp"

namespace cuvet {

enum class PointId : std::uint64_t { none };

class Precedence {
 public:
  static constexpr std::size_t capacity = 65536;

  // It is reached once `stream` has run its launches up to `launch`, and both earlier points are reached.
  struct Point {
    Stream stream;
    Sequence launch = 0;
    Sequence made_at = 0;  // the number of launches made by then
    PointId previous = PointId::none, awaited = PointId::none;
  };

  PointId add(const Point& point);
  // False for a point that is known to be reached, or is forgotten.
  [[nodiscard]] bool is_pending(PointId id) const { return pending(id) != nullptr; }
  [[nodiscard]] bool may_have_lost(PointId id) const { return id <= newest_lost_; }
  // 0 unless the point is pending.
  [[nodiscard]] Sequence launch_at(PointId id) const { return is_pending(id) ? pending(id)->point.launch : 0; }

  // The program has waited for a point, beginning when `began` launches had been made. Calls `visit` with each pending
  // point that it comes after, itself included. A point is reached once, so all the calls together take linear time.
  template <class Visit>
  void reach(PointId id, Sequence began, Visit visit) {
    walk({id}, [&](const Node& node) {
      visit(node.point);
      node.reached = node.point.made_at <= began;
      return true;
    });
  }

  // The program may have learnt, with no call, that a point is reached. All the calls together take linear time.
  void presume(PointId id) {
    walk({id}, [](const Node& node) { return !std::exchange(node.presumed, true); });
  }
  [[nodiscard]] bool is_presumed(PointId id) const { return is_pending(id) && pending(id)->presumed; }

  // Those of the pending points that `later` does not come after. Nothing if that cannot be told cheaply.
  [[nodiscard]] std::optional<std::set<PointId>> not_before(const std::vector<PointId>& points, PointId later) const;

 private:
  struct Node {
    Point point;
    PointId id = PointId::none;
    PointId last_wait = PointId::none;  // `previous`, past the points of the same stream that wait for nothing
    mutable bool reached = false, presumed = false;
    mutable std::uint64_t last_walk = 0;
  };

  [[nodiscard]] const Node* pending(PointId id) const {
    const std::uint64_t index = static_cast<std::uint64_t>(id) - first_;
    return index < nodes_.size() && !nodes_[index].reached ? &nodes_[index] : nullptr;
  }

  // `visit` returns whether to go on to the points before the one that it is given.
  template <class Visit>
  void walk(std::vector<PointId> next, Visit visit, bool only_waits = false) const {
    for (++walks_; !next.empty();) {
      const Node* node = pending(next.back());
      next.pop_back();
      if (node == nullptr || std::exchange(node->last_walk, walks_) == walks_ || !visit(*node)) continue;
      next.insert(next.end(), {only_waits ? node->last_wait : node->point.previous, node->point.awaited});
    }
  }

  std::deque<Node> nodes_;
  std::uint64_t first_ = 1;              // the id of the oldest node
  PointId newest_lost_ = PointId::none;  // forgotten while it was pending
  mutable std::uint64_t walks_ = 0;
};

}  // namespace cuvet
