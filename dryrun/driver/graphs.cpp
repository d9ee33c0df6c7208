// Graphs, their edges, and executable graphs.
#include "dryrun/device/capture.hpp"
#include "dryrun/table.hpp"

namespace cuvet::dryrun::driver_graphs {
namespace {

using Nodes = std::vector<CUgraphNode>;

void create(CUgraph* out) {
  given(out);
  *out = new CUgraph_st;
}

void clone(CUgraph* out, CUgraph graph) {
  given(out);
  *out = graph_of(graph).clone().release();
}

void destroy(CUgraph graph) {
  require(!graph_of(graph).is_owned);
  delete graph;
}

void find_in_clone(CUgraphNode* out, CUgraphNode original, CUgraph graph) {
  answer(out, &graph_of(graph).copy_of(original));
}

// With no array, the count is asked for. Entries beyond the nodes are cleared.
void list(const Nodes& nodes, CUgraphNode* out, std::size_t* count) {
  for (std::size_t i = 0; out != nullptr && i < given(count); ++i) out[i] = i < nodes.size() ? nodes[i] : nullptr;
  answer(count, out != nullptr ? std::min(*count, nodes.size()) : nodes.size());
}

void list(const Nodes& nodes, CUgraphNode* out, CUgraphEdgeData* data, std::size_t* count) {
  if (data != nullptr) std::fill_n(data, given(count), CUgraphEdgeData{});
  list(nodes, out, count);
}

template <class Condition>
Nodes nodes_where(const CUgraph_st& graph, Condition condition) {
  Nodes nodes;
  for (const auto& node : graph.nodes) {
    if (condition(*node)) nodes.push_back(node.get());
  }
  return nodes;
}

void all_nodes(CUgraph graph, CUgraphNode* out, std::size_t* count) {
  list(nodes_where(graph_of(graph), [](auto&) { return true; }), out, count);
}

void root_nodes(CUgraph graph, CUgraphNode* out, std::size_t* count) {
  list(nodes_where(graph_of(graph), [](auto& node) { return node.dependencies.empty(); }), out, count);
}

void dependencies(CUgraphNode node, CUgraphNode* out, CUgraphEdgeData* data, std::size_t* count) {
  list(node_of(node).dependencies, out, data, count);
}

void dependents(CUgraphNode node, CUgraphNode* out, CUgraphEdgeData* data, std::size_t* count) {
  list(node_of(node).dependents, out, data, count);
}

void edges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data, std::size_t* count) {
  Nodes starts, ends;
  for (const auto& node : graph_of(graph).nodes) {
    starts.insert(starts.end(), node->dependencies.begin(), node->dependencies.end());
    ends.resize(starts.size(), node.get());
  }
  std::size_t room = given(count);
  list(starts, from, &room);
  list(ends, to, data, count);
}

// Every edge is a full dependency here, which is at least as strong as any that its data can ask for.
template <bool adds>
void change_edges(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, const void*, std::size_t count) {
  const Nodes starts = node_list(from, count), ends = node_list(to, count);
  for (std::size_t i = 0; i < count; ++i) {
    require(node_of(starts[i]).graph == graph && node_of(ends[i]).graph == graph && starts[i] != ends[i]);
    require(adds == (std::ranges::count(ends[i]->dependencies, starts[i]) == 0));
    adds ? ends[i]->depend_on(starts[i]) : ends[i]->stop_depending_on(starts[i]);
  }
}

// The forms from before CUDA 12.3, which have no edge data.
void dependencies_v1(CUgraphNode node, CUgraphNode* out, std::size_t* count) {
  dependencies(node, out, nullptr, count);
}
void dependents_v1(CUgraphNode node, CUgraphNode* out, std::size_t* count) { dependents(node, out, nullptr, count); }
void edges_v1(CUgraph graph, CUgraphNode* from, CUgraphNode* to, std::size_t* count) {
  edges(graph, from, to, nullptr, count);
}
template <bool adds>
void change_edges_v1(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, std::size_t count) {
  change_edges<adds>(graph, from, to, nullptr, count);
}

void destroy_node(CUgraphNode node) {
  auto& nodes = node_of(node).graph->nodes;
  node->graph->copies.erase(node->original);
  while (!node->dependents.empty()) node->dependents.back()->stop_depending_on(node);
  while (!node->dependencies.empty()) node->stop_depending_on(node->dependencies.back());
  // From the end, because it is mostly the newest that are destroyed.
  const auto found =
      std::find_if(nodes.rbegin(), nodes.rend(), [node](const auto& other) { return other.get() == node; });
  nodes.erase(std::prev(found.base()));
}

void refuse_cycles(const CUgraph_st& graph) {
  for (CUgraphNode node : graph.in_order()) {
    if (const auto* child = std::get_if<ChildWork>(&node->work)) refuse_cycles(*child->graph);
  }
}

void instantiate(CUgraphExec* out, CUgraph graph, unsigned long long flags) {
  context();
  refuse_cycles(graph_of(graph));
  given(out) = new CUgraphExec_st;
  (*out)->graph = graph->clone();
  (*out)->graph->is_owned = true;
  (*out)->flags = flags;
}

void instantiate_with_parameters(CUgraphExec* out, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  given(parameters).hErrNode_out = nullptr;
  parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
  instantiate(out, graph, parameters->flags);
  parameters->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
}

void flags_of(CUgraphExec executable, cuuint64_t* flags) { answer(flags, executable_of(executable).flags); }

// Nodes are paired in the order in which they were added.
CUgraphExecUpdateResultInfo compare(const CUgraph_st& source, const CUgraph_st& target) {
  if (source.nodes.size() != target.nodes.size())
    return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, nullptr, nullptr};
  std::map<CUgraphNode, CUgraphNode> pairs;
  for (std::size_t i = 0; i < source.nodes.size(); ++i) pairs[source.nodes[i].get()] = target.nodes[i].get();
  for (const auto& node : source.nodes) {
    const CUgraphNode_st& paired = *pairs.at(node.get());
    if (node->work.index() != paired.work.index()) {
      return {CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, node.get(), nullptr};
    }
    if (!std::ranges::equal(node->dependencies, paired.dependencies, {}, [&](CUgraphNode n) { return pairs.at(n); })) {
      return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, node.get(), nullptr};
    }
    if (const auto* child = std::get_if<ChildWork>(&node->work)) {
      const auto inner = compare(*child->graph, *std::get<ChildWork>(paired.work).graph);
      if (inner.result != CU_GRAPH_EXEC_UPDATE_SUCCESS) return inner;
    }
  }
  return {CU_GRAPH_EXEC_UPDATE_SUCCESS, nullptr, nullptr};
}

void update(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* info) {
  CUgraph_st& target = *executable_of(executable).graph;
  answer(info, compare(graph_of(graph), target));
  require(info->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  const std::unique_ptr<CUgraph_st> source = graph->clone();
  for (std::size_t i = 0; i < target.nodes.size(); ++i) target.nodes[i]->work = std::move(source->nodes[i]->work);
}

void set_enabled(CUgraphExec executable, CUgraphNode node, unsigned is_enabled) {
  executable_of(executable).graph->copy_of(node).enabled = is_enabled != 0;
}

void get_enabled(CUgraphExec executable, CUgraphNode node, unsigned* is_enabled) {
  answer(is_enabled, executable_of(executable).graph->copy_of(node).enabled);
}

void launch(CUgraphExec handle, CUstream stream_handle) {
  CUgraphExec_st& executable = executable_of(handle);
  CUstream_st& stream = stream_of(stream_handle);
  if (is_capturing(stream)) {
    capture(stream, child_work(*executable.graph));
    return;
  }
  // Launches of one executable graph never overlap.
  stream.append(join(stream.context, {stream.last, executable.last_launch}));
  const TaskPtr launched = submit(stream, ChildWork{executable.graph});
  if (CUgraphExec_st::exists(handle)) executable.last_launch = launched;
}

void destroy_executable(CUgraphExec executable) { delete &executable_of(executable); }

}  // namespace

Table table() {
  return {
      driver<create>("cuGraphCreate"),
      driver<clone>("cuGraphClone"),
      driver<destroy>("cuGraphDestroy"),
      driver<find_in_clone>("cuGraphNodeFindInClone"),
      driver<all_nodes>("cuGraphGetNodes"),
      driver<root_nodes>("cuGraphGetRootNodes"),
      driver<edges_v1>("cuGraphGetEdges"),
      driver<edges>("cuGraphGetEdges_v2"),
      driver<dependencies_v1>("cuGraphNodeGetDependencies"),
      driver<dependencies>("cuGraphNodeGetDependencies_v2"),
      driver<dependents_v1>("cuGraphNodeGetDependentNodes"),
      driver<dependents>("cuGraphNodeGetDependentNodes_v2"),
      driver<change_edges_v1<true>>("cuGraphAddDependencies"),
      driver<change_edges<true>>("cuGraphAddDependencies_v2"),
      driver<change_edges_v1<false>>("cuGraphRemoveDependencies"),
      driver<change_edges<false>>("cuGraphRemoveDependencies_v2"),
      driver<destroy_node>("cuGraphDestroyNode"),
      driver<instantiate>("cuGraphInstantiateWithFlags"),
      driver<instantiate_with_parameters>("cuGraphInstantiateWithParams"),
      driver<flags_of>("cuGraphExecGetFlags"),
      driver<update>("cuGraphExecUpdate_v2"),
      driver<set_enabled>("cuGraphNodeSetEnabled"),
      driver<get_enabled>("cuGraphNodeGetEnabled"),
      driver<accept>("cuGraphUpload"),
      driver<launch>("cuGraphLaunch"),
      driver<destroy_executable>("cuGraphExecDestroy"),
  };
}

}  // namespace cuvet::dryrun::driver_graphs
