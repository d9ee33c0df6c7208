#include "interpose/instrumented_graph.hpp"

#include <list>

#include "interpose/graph_reader.hpp"
#include "session/device/arguments.hpp"

namespace cuvet {
namespace {

// While it lives, a node of the program's graph holds the replacement.
class SwappedNode {
 public:
  SwappedNode(const GraphReader::KernelNode& node, const Launch& launch) : node_(node), call_{launch, {}} {}
  SwappedNode(const SwappedNode&) = delete;
  SwappedNode& operator=(const SwappedNode&) = delete;
  ~SwappedNode() { restore(); }

  bool swap() {
    is_swapped_ = set({call_.replacement->function, call_.replacement->parameters});
    return is_swapped_;
  }
  void restore() {
    if (std::exchange(is_swapped_, false)) set({node_.parameters.func, original_});
  }
  LaunchCall& call() { return call_; }

 private:
  bool set(const KernelCall& kernel) {
    CUDA_KERNEL_NODE_PARAMS parameters = node_.parameters;
    set_kernel_call(parameters, kernel);
    return driver().set_node_kernel(node_.node, &parameters) == CUDA_SUCCESS;
  }

  const GraphReader::KernelNode& node_;
  LaunchCall call_;
  void** const original_ = call_.launch.kernel->slots.empty() ? nullptr : pointers_to(call_.launch, call_.memory);
  bool is_swapped_ = false;
};

// While it lives, the program's graph holds the replacements of its kernels.
class SwappedGraph {
 public:
  // `parent` is the node whose child the graph becomes, if any.
  SwappedGraph(Intercepted& hook, CUgraph graph, CUgraphNode parent, const std::shared_ptr<QueueMemory>& memory)
      : hook_(hook), reader_(hook.session(), hook.call().stack) {
    if (graph != nullptr) reader_.add_graph(graph, parent);
    for (std::size_t i = 0; i < reader_.kernel_nodes.size(); ++i)
      swap(reader_.kernel_nodes[i], reader_.contents.kernels[i], memory);
  }

  [[nodiscard]] const GraphShape& shape() const { return reader_.contents.shape; }

  // The context whose markers could tell its kernels apart; none if there is no such.
  [[nodiscard]] Handle context_for_markers() const {
    const std::vector<GraphReader::KernelNode>& nodes = reader_.kernel_nodes;
    // A node that cuvet cannot read may forbid changes to its graph, and so does one that the device may update.
    const bool is_suited =
        nodes.size() > 1 && !reader_.contents.waits_for_unknown &&
        std::ranges::none_of(reader_.contents.kernels, &GraphKernel::device_updatable) &&
        std::ranges::all_of(nodes, [&nodes](const auto& node) { return node.context == nodes[0].context; });
    return is_suited ? nodes[0].context : Handle::none;
  }

  GraphContents forward() {
    // The program must get its own graph's result, and not one that only the replacements have earned.
    const bool is_refused = hook_.forward() != CUDA_SUCCESS && !swapped_.empty();
    for (auto& [kernel, node] : swapped_) {
      node.restore();
      if (is_refused) hook_.session().replacement_refused(node.call());
      kernel->ticket = node.call().launch.ticket;
    }
    if (is_refused) hook_.restore_arguments(true);
    hook_.forward();
    return std::move(reader_.contents);
  }

 private:
  void swap(const GraphReader::KernelNode& node, GraphKernel& kernel, const std::shared_ptr<QueueMemory>& memory) {
    const Launch launch{hook_.call(), kernel.kernel.get(), kernel.configuration, {node.context}, kernel.arguments};
    SwappedNode& entry =
        swapped_.emplace_back(std::piecewise_construct, std::tuple(&kernel), std::tie(node, launch)).second;
    LaunchCall& call = entry.call();
    call.launch.recorded = true;
    call.device_updatable = kernel.device_updatable;
    call.context_is_guessed = node.parameters.ctx == nullptr;
    call.graph_memory = memory;
    hook_.session().choose_kernel(call);
    if (!call.replacement) return swapped_.pop_back();
    if (!entry.swap()) hook_.session().replacement_refused(call);
  }

  Intercepted& hook_;
  GraphReader reader_;
  std::list<std::pair<GraphKernel*, SwappedNode>> swapped_;
};

}  // namespace

Instantiated forward_instantiation(Intercepted& hook, CUgraph graph) {
  Instantiated made{{}, hook.session().graph_memory(Handle::none), nullptr};
  SwappedGraph swapped(hook, graph, nullptr, made.memory);
  if (const Handle context = swapped.context_for_markers(); context != Handle::none)
    made.markers = hook.session().new_graph_markers(swapped.shape(), context);
  if (made.markers != nullptr) {
    // The program must get its own graph's result, and not one that only the markers have earned.
    const GraphMarkers::Inserted inserted(*made.markers, graph, swapped.shape());
    if (!inserted || hook.forward() != CUDA_SUCCESS) {
      made.markers = nullptr;
      hook.restore_arguments(true);
    }
  }
  made.contents = swapped.forward();
  return made;
}

GraphContents forward_update(Intercepted& hook, Handle executable, CUgraph graph, const UpdateReport& report) {
  SwappedGraph swapped(hook, graph, nullptr, hook.session().graph_memory(executable));
  const std::shared_ptr<GraphMarkers> markers = hook.session().graph_markers(executable);
  if (markers == nullptr) return swapped.forward();
  const GraphMarkers::Inserted inserted(*markers, graph, swapped.shape());
  GraphContents contents = swapped.forward();
  if (hook.forward() == CUDA_SUCCESS) inserted.keep();
  if (hook.forward() == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE && report.result != nullptr && report.node != nullptr)
    inserted.hide_in(*report.result, *report.node, report.from);
  return contents;
}

GraphContents forward_child_update(Intercepted& hook, Handle executable, CUgraphNode parent, CUgraph graph) {
  return SwappedGraph(hook, graph, parent, hook.session().graph_memory(executable)).forward();
}

}  // namespace cuvet
