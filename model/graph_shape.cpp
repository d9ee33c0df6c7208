#include "model/graph_shape.hpp"

#include <unordered_map>

namespace cuvet {
namespace {

using Edge = GraphShape::Edge;
using EdgesByNode = std::unordered_map<Handle, std::vector<const Edge*>>;

EdgesByNode edges_by(Handle Edge::*end, const std::vector<Edge>& edges) {
  EdgesByNode found;
  for (const Edge& edge : edges) found[edge.*end].push_back(&edge);
  return found;
}

std::set<Handle> reached_from(std::vector<Handle> next, Handle Edge::*near, Handle Edge::*far,
                              const std::vector<Edge>& edges) {
  EdgesByNode leaving = edges_by(near, edges);
  std::set<Handle> reached;
  while (!next.empty()) {
    const Handle node = next.back();
    next.pop_back();
    if (!reached.insert(node).second) continue;
    for (const Edge* edge : leaving[node]) next.push_back(edge->*far);
  }
  return reached;
}

}  // namespace

// A graph has no cycles, so edges that neither fork nor join make one path if there are enough of them.
bool GraphShape::is_chain() const {
  return edges.size() + 1 >= nodes.size() && edges_by(&Edge::from, edges).size() == edges.size() &&
         edges_by(&Edge::to, edges).size() == edges.size();
}

std::vector<GraphShape::Path> GraphShape::paths() const {
  EdgesByNode outgoing = edges_by(&Edge::from, edges), incoming = edges_by(&Edge::to, edges);
  const auto only_edge = [&](const std::vector<const Edge*>& some) {
    const Edge* edge = some.size() == 1 && some[0]->is_full ? some[0] : nullptr;
    return edge != nullptr && outgoing[edge->from].size() == 1 && incoming[edge->to].size() == 1 ? edge : nullptr;
  };
  std::unordered_map<Handle, std::size_t> positions;
  for (const Handle node : nodes) positions.emplace(node, positions.size());

  std::vector<Path> found;
  for (const Handle first : nodes) {
    if (only_edge(incoming[first]) != nullptr) continue;
    Path path = {positions.at(first)};
    while (const Edge* edge = only_edge(outgoing[nodes[path.back()]])) path.push_back(positions.at(edge->to));
    if (path.size() > 1) found.push_back(std::move(path));
  }
  return found;
}

std::vector<Handle> GraphShape::roots() const {
  const EdgesByNode incoming = edges_by(&Edge::to, edges);
  std::vector<Handle> found = nodes;
  std::erase_if(found, [&incoming](Handle node) { return incoming.contains(node); });
  return found;
}

std::set<Handle> GraphShape::with_ancestors(std::vector<Handle> given) const {
  return reached_from(std::move(given), &Edge::to, &Edge::from, edges);
}

std::set<Handle> GraphShape::with_descendants(std::vector<Handle> given) const {
  return reached_from(std::move(given), &Edge::from, &Edge::to, edges);
}

}  // namespace cuvet
