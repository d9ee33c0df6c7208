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
  using Doubt = OrderReports::Doubt;
  constexpr std::size_t most_pairs_of_a_use = 32;
  constexpr unsigned most_changes_judged = 8;
  if (graph.shape.is_chain()) return false;
  if (graph.changes > most_changes_judged || graph.shape.nodes.size() > GraphOrder::most_nodes) {
    reports.cannot_judge(graph.changes > most_changes_judged ? Doubt::changing_graph : Doubt::large_graph);
    return false;
  }
  const GraphOrder order(graph.shape);
  const bool has_flags = may_use_flags(graph, nodes);
  std::erase_if(nodes, [&order](const NodeWork& work) { return !order.has(work.node); });
  std::ranges::stable_sort(nodes, {}, [&order](const NodeWork& work) { return order.position(work.node); });

  struct User {
    const NodeWork* work;
    std::size_t position;
    bool writes;
  };
  bool has_pairs = false;
  std::unordered_map<const Allocation*, std::vector<User>> users;
  for (const NodeWork& work : nodes) {
    for (const Reach::Buffer& reached : work.reach.buffers) {
      std::vector<User>& earlier = users[reached.buffer];
      const User user{&work, order.position(work.node), reached.written};
      std::size_t pairs = 0;
      for (auto other = earlier.rbegin(); other != earlier.rend(); ++other) {
        if ((!other->writes && !user.writes) || order.are_ordered(other->position, user.position)) continue;
        if (has_flags || ++pairs > most_pairs_of_a_use) {
          reports.cannot_judge(has_flags ? Doubt::flags : Doubt::many_uses);
          break;
        }
        has_pairs |= reports.add_pair(other->work->operation, work.operation, *reached.buffer);
      }
      earlier.push_back(user);
    }
  }
  return has_pairs;
}

}  // namespace cuvet
