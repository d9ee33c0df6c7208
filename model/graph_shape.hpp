// The top-level nodes of a graph, and its edges.
#pragma once

#include <set>

#include "model/types.hpp"

namespace cuvet {

struct GraphShape {
  struct Edge {
    Handle from{}, to{};  // a dependency and its dependent
    bool is_full = true;  // if not, the dependent may begin before the dependency has finished
  };
  using Path = std::vector<std::size_t>;  // of positions in `nodes`

  std::vector<Handle> nodes = {};  // in the order that they were added
  std::vector<Edge> edges = {};

  // Whether one path leads through all the nodes, as in a capture of one stream.
  [[nodiscard]] bool is_chain() const;
  // The longest paths along full edges that neither fork nor join. Each has two nodes or more.
  [[nodiscard]] std::vector<Path> paths() const;
  [[nodiscard]] std::vector<Handle> roots() const;
  [[nodiscard]] std::set<Handle> with_ancestors(std::vector<Handle> given) const;
  [[nodiscard]] std::set<Handle> with_descendants(std::vector<Handle> given) const;
};

}  // namespace cuvet
