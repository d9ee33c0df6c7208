// An executable graph runs instrumented kernels and markers, while the graph that the program can inspect keeps its own
// nodes. Each function forwards its call, and returns what the executable then holds of the graph.
#pragma once

#include "interpose/intercepted.hpp"

namespace cuvet {

struct Instantiated {
  GraphContents contents;
  std::shared_ptr<QueueMemory> memory;
  std::shared_ptr<GraphMarkers> markers;  // null if it has none
};
Instantiated forward_instantiation(Intercepted& hook, CUgraph graph);

// Where the driver tells why an update failed. Any may be null.
struct UpdateReport {
  CUgraphExecUpdateResult* result = nullptr;
  CUgraphNode *node = nullptr, *from = nullptr;
};
GraphContents forward_update(Intercepted& hook, Handle executable, CUgraph graph, const UpdateReport& report);

// `graph` becomes the child of the node `parent`.
GraphContents forward_child_update(Intercepted& hook, Handle executable, CUgraphNode parent, CUgraph graph);

}  // namespace cuvet
