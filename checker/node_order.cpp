#include "checker/node_order.hpp"

namespace cuvet {
namespace {

// Nodes may then be ordered in a way that the edges do not show.
bool may_use_flags(const GraphContents& graph, const std::vector<NodeWork>& nodes) {
  const auto polls = [](const NodeWork& work) {
    return work.reach.polls_outside || std::ranges::any_of(work.reach.buffers, &Reach::Buffer::polled);
  };
  const auto polls_unknown = [](const NodeWork& work) { return work.reach.polls_unknown; };
  const auto writes_unknown = [](const NodeWork& work) { return work.reach.writes_unknown; };
  return graph.waits_for_unknown || graph.runs_host_function || !graph.awaited_events.empty() ||
         std::ranges::any_of(nodes, polls) ||
         (std::ranges::any_of(nodes, polls_unknown) && std::ranges::count_if(nodes, writes_unknown) > 1);
}

}  // namespace

bool add_unordered_nodes(const GraphContents& graph, std::vector<NodeWork> nodes, OrderReports& reports) {
  constexpr std::size_t most_compared = 32;
  if (graph.shape.nodes.size() > GraphOrder::most_nodes || may_use_flags(graph, nodes)) return false;
  const GraphOrder order(graph.shape);
  std::erase_if(nodes, [&order](const NodeWork& work) { return !order.has(work.node); });
  std::ranges::stable_sort(nodes, {}, [&order](const NodeWork& work) { return order.position(work.node); });

  bool has_pairs = false;
  std::unordered_map<const Allocation*, std::vector<std::pair<const NodeWork*, bool>>> users;  // and whether they write
  for (const NodeWork& work : nodes) {
    for (const Reach::Buffer& reached : work.reach.buffers) {
      auto& earlier = users[reached.buffer];
      for (std::size_t back = 1; back <= std::min(earlier.size(), most_compared); ++back) {
        const auto& [other, writes] = earlier[earlier.size() - back];
        if ((writes || reached.written) && !order.are_ordered(other->node, work.node))
          has_pairs |= reports.add_pair(other->operation, work.operation, *reached.buffer);
      }
      earlier.emplace_back(&work, reached.written);
    }
  }
  return has_pairs;
}

}  // namespace cuvet
