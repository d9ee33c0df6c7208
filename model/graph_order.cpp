#include "model/graph_order.hpp"

namespace cuvet {

GraphOrder::GraphOrder(const GraphShape& shape) {
  const std::size_t count = shape.nodes.size();
  ancestors_.assign(count, std::vector<std::uint64_t>((count + 63) / 64));
  for (std::size_t i = 0; i < count; ++i) {
    positions_[shape.nodes[i]] = i;
    ancestors_[i][i / 64] = std::uint64_t{1} << i % 64;
  }
  std::vector<std::vector<std::size_t>> dependents(count);
  std::vector<std::size_t> unvisited_dependencies(count), ready;
  for (const auto& [from, to, is_full] : shape.edges) {
    if (!has(from) || !has(to)) continue;
    dependents[position(from)].push_back(position(to));
    ++unvisited_dependencies[position(to)];
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (unvisited_dependencies[i] == 0) ready.push_back(i);
  }
  while (!ready.empty()) {
    const std::size_t node = ready.back();
    ready.pop_back();
    for (const std::size_t next : dependents[node]) {
      std::ranges::transform(ancestors_[next], ancestors_[node], ancestors_[next].begin(), std::bit_or());
      if (--unvisited_dependencies[next] == 0) ready.push_back(next);
    }
  }
}

}  // namespace cuvet
