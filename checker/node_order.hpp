// Finds the nodes of one graph that use a buffer with no path between them.
#pragma once

#include "checker/flag_waits.hpp"
#include "checker/order_reports.hpp"
#include "model/graph_order.hpp"

namespace cuvet {

struct NodeWork {
  Handle node{};
  std::shared_ptr<const Operation> operation;
  Reach reach;
};

// Gives the pairs to `reports`, and returns whether any is left to be examined.
bool add_unordered_nodes(const GraphContents& graph, std::vector<NodeWork> nodes, OrderReports& reports);

}  // namespace cuvet
