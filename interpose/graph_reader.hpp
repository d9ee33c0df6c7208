// Asks the driver what a graph holds, which covers every way of building and editing one.
#pragma once

#include "session/session.hpp"

namespace cuvet {

class GraphReader {
 public:
  // `stack` is that of the call that instantiates or updates the graph.
  GraphReader(Session& session, StackId stack) : session_(session), stack_(stack) {}

  // Within a child graph, `parent` is the top-level node.
  void add_graph(CUgraph graph, CUgraphNode parent = nullptr);
  // The parameters that a call has given to a node.
  void add_given_kernel(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters, abi::Ticket ticket);

  // A kernel node as the driver gave it. Its parameters' pointers last only until the node is changed.
  struct KernelNode {
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS parameters;
    Handle context;
  };

  GraphContents contents;
  std::vector<KernelNode> kernel_nodes;  // one for each of contents.kernels

 private:
  void add_kernel(const KernelNode& given, Handle top);
  void add_node(CUgraphNode node, CUgraphNode parent);
  void add_shape(CUgraph graph, const std::vector<CUgraphNode>& nodes);
  void add_unknown(const Gap& gap);

  Session& session_;
  StackId stack_;
};

bool is_device_updatable(CUgraphNode node);

// A node names a function, or else a kernel and the context that is to run it.
KernelCall kernel_call_of(const CUDA_KERNEL_NODE_PARAMS& parameters);
Handle context_of(const CUDA_KERNEL_NODE_PARAMS& parameters);

// For any version of CUDA_KERNEL_NODE_PARAMS.
void set_kernel_call(auto& parameters, const KernelCall& call) {
  parameters.func = call.function;
  parameters.kernelParams = call.parameters;
  parameters.extra = call.extra;
}

}  // namespace cuvet
