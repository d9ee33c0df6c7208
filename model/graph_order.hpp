// Which of a graph's top-level nodes its edges order.
#pragma once

#include <unordered_map>

#include "model/graph_shape.hpp"

namespace cuvet {

class GraphOrder {
 public:
  // It keeps a bit for each pair of nodes.
  static constexpr std::size_t most_nodes = 8192;

  explicit GraphOrder(const GraphShape& shape);

  [[nodiscard]] bool has(Handle node) const { return positions_.contains(node); }
  [[nodiscard]] std::size_t position(Handle node) const { return positions_.at(node); }
  // Whether two positions are one node's, or a path leads from either to the other.
  [[nodiscard]] bool are_ordered(std::size_t a, std::size_t b) const { return follows(a, b) || follows(b, a); }

 private:
  [[nodiscard]] bool follows(std::size_t node, std::size_t other) const {
    return (ancestors_[node][other / 64] >> other % 64 & 1) != 0;
  }

  std::unordered_map<Handle, std::size_t> positions_;
  std::vector<std::vector<std::uint64_t>> ancestors_;  // of each node, itself included
};

}  // namespace cuvet
