#pragma once

#include <unordered_map>

#include "dryrun/device/work.hpp"

struct CUgraphNode_st : cuvet::dryrun::Handled<CUgraphNode_st> {
  CUgraph graph = nullptr;
  CUcontext context = nullptr;  // null for that of the stream on which the graph is launched
  cuvet::dryrun::Work work;
  std::vector<CUgraphNode> dependencies, dependents;
  std::map<CUkernelNodeAttrID, CUkernelNodeAttrValue> attributes;
  bool enabled = true;
  CUgraphNode original = nullptr;  // from which it was cloned

  void depend_on(CUgraphNode other);
  void stop_depending_on(CUgraphNode other);
  // A node that is made updatable from the device answers with its handle there.
  void set_attribute(CUkernelNodeAttrID which, CUkernelNodeAttrValue& value);
};

struct CUgraph_st : cuvet::dryrun::Handled<CUgraph_st> {
  std::vector<std::unique_ptr<CUgraphNode_st>> nodes;
  std::unordered_map<CUgraphNode, CUgraphNode> copies;  // in a clone: each node, by its original
  bool is_owned = false;  // by a node or an executable, so that the program cannot destroy it

  CUgraphNode_st& add(cuvet::dryrun::Work work, CUcontext context, const std::vector<CUgraphNode>& dependencies);
  [[nodiscard]] std::unique_ptr<CUgraph_st> clone() const;
  // The node that was cloned from `original`.
  CUgraphNode_st& copy_of(CUgraphNode original);
  // Each node after its dependencies. Fails the call if there is a cycle.
  [[nodiscard]] std::vector<CUgraphNode> in_order() const;
};

struct CUgraphExec_st : cuvet::dryrun::Handled<CUgraphExec_st> {
  std::shared_ptr<CUgraph_st> graph;
  std::uint64_t flags = 0;
  cuvet::dryrun::TaskPtr last_launch;
};

namespace cuvet::dryrun {

inline CUgraph_st& graph_of(CUgraph handle) { return CUgraph_st::of(handle, CUDA_ERROR_INVALID_VALUE); }
inline CUgraphNode_st& node_of(CUgraphNode handle) { return CUgraphNode_st::of(handle, CUDA_ERROR_INVALID_VALUE); }
inline CUgraphExec_st& executable_of(CUgraphExec handle) {
  return CUgraphExec_st::of(handle, CUDA_ERROR_INVALID_VALUE);
}

inline std::vector<CUgraphNode> node_list(const CUgraphNode* nodes, std::size_t count) {
  require(nodes != nullptr || count == 0);
  return {nodes, nodes + count};
}

// A node's own copy of a graph.
ChildWork child_work(const CUgraph_st& graph);

}  // namespace cuvet::dryrun
