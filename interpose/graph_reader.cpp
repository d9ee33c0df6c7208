#include "interpose/graph_reader.hpp"

#include "interpose/handlers.hpp"
#include "session/device/arguments.hpp"
#include "session/startup.hpp"

namespace cuvet {

KernelCall kernel_call_of(const CUDA_KERNEL_NODE_PARAMS& p) {
  return {p.func != nullptr ? p.func : reinterpret_cast<CUfunction>(p.kern), p.kernelParams, p.extra};
}

Handle context_of(const CUDA_KERNEL_NODE_PARAMS& p) {
  return p.func == nullptr && p.ctx != nullptr ? handle_of(p.ctx) : driver().current_context();
}

// Such a node may write anything, and wait for anything.
void GraphReader::add_unknown(const Gap& gap) {
  contents.signals = contents.waits_for_unknown = true;
  session_.gap(gap);
}

bool is_device_updatable(CUgraphNode node) {
  CUkernelNodeAttrValue value{};
  driver().node_attribute(node, CU_KERNEL_NODE_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, &value);
  return value.deviceUpdatableKernelNode.deviceUpdatable != 0;
}

void GraphReader::add_kernel(const KernelNode& given, Handle top) {
  const KernelCall call = kernel_call_of(given.parameters);
  std::shared_ptr<const Kernel> kernel = session_.kernel(handle_of(call.function), given.context, stack_);
  Blob arguments(kernel != nullptr ? kernel->parameter_bytes() : 0);
  if (kernel == nullptr || !gather_arguments(kernel->slots, call.parameters, call.extra, arguments))
    return add_unknown({"graph nodes whose kernels the driver cannot describe", {}, {}, "node"});
  contents.kernels.push_back(
      {top, std::move(kernel), shape_of(given.parameters), std::move(arguments), is_device_updatable(given.node)});
  kernel_nodes.push_back(given);
}

void GraphReader::add_given_kernel(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters, abi::Ticket ticket) {
  add_kernel({node, parameters, context_of(parameters)}, handle_of(node));
  if (!contents.kernels.empty()) contents.kernels.back().ticket = ticket;
}

void GraphReader::add_node(CUgraphNode node, CUgraphNode parent) {
  const Driver& ask = driver();
  const Handle top = handle_of(parent != nullptr ? parent : node);
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  ask.node_type(node, &type);
  CUevent event = nullptr;
  switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: {
      CUDA_KERNEL_NODE_PARAMS kernel{};
      ask.node_kernel(node, &kernel);
      return add_kernel({node, kernel, kernel.ctx != nullptr ? handle_of(kernel.ctx) : ask.current_context()}, top);
    }
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      if (CUDA_MEMCPY3D copy{}; ask.node_copy(node, &copy) == CUDA_SUCCESS)
        return contents.copies.push_back({top, copy_of(copy)});
      break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
      if (CUDA_MEMSET_NODE_PARAMS set{}; ask.node_memset(node, &set) == CUDA_SUCCESS)
        return contents.copies.push_back({top, memset_of(set)});
      break;
    case CU_GRAPH_NODE_TYPE_GRAPH:
      if (CUgraph child = nullptr; ask.node_graph(node, &child) == CUDA_SUCCESS)
        return add_graph(child, to_driver<CUgraphNode>(top));
      break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      if (ask.node_recorded_event(node, &event) == CUDA_SUCCESS)
        return contents.recorded_events.push_back({top, handle_of(event)});
      break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      if (ask.node_awaited_event(node, &event) == CUDA_SUCCESS)
        return contents.awaited_events.push_back({top, handle_of(event)});
      break;
    case CU_GRAPH_NODE_TYPE_HOST: contents.runs_host_function = true; return;
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP: contents.signals = contents.waits_for_unknown = true; return;
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return;
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return add_unknown({"kernels inside conditional graph nodes", {}, {}, "node"});
    default: break;
  }
  add_unknown({"graph nodes that cuvet cannot read", {}, {}, "node"});
}

void GraphReader::add_graph(CUgraph graph, CUgraphNode parent) {
  std::size_t count = 0;
  if (driver().graph_nodes(graph, nullptr, &count) != CUDA_SUCCESS || count == 0) return;
  std::vector<CUgraphNode> nodes(count);
  driver().graph_nodes(graph, nodes.data(), &count);
  for (CUgraphNode node : nodes) add_node(node, parent);
  if (parent == nullptr && !process_options().light) add_shape(graph, nodes);
}

void GraphReader::add_shape(CUgraph graph, const std::vector<CUgraphNode>& nodes) {
  std::size_t count = 0;
  if (driver().graph_edges(graph, nullptr, nullptr, nullptr, &count) != CUDA_SUCCESS) return;
  std::vector<CUgraphNode> from(count), to(count);
  std::vector<CUgraphEdgeData> kinds(count);
  if (count != 0 && driver().graph_edges(graph, from.data(), to.data(), kinds.data(), &count) != CUDA_SUCCESS) return;
  for (CUgraphNode node : nodes) contents.shape.nodes.push_back(handle_of(node));
  for (std::size_t i = 0; i < count; ++i) {
    const bool is_full = kinds[i].type == CU_GRAPH_DEPENDENCY_TYPE_DEFAULT && kinds[i].from_port == 0;
    contents.shape.edges.push_back({handle_of(from[i]), handle_of(to[i]), is_full});
  }
}

}  // namespace cuvet
