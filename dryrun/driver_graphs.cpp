#include <set>

#include "dryrun/memory.hpp"
#include "dryrun/work.hpp"

struct CUgraphExec_st {
  std::shared_ptr<CUgraph_st> graph;
};

namespace cuvet::dryrun {
namespace {

struct Graphs {
  std::set<CUgraph> graphs;
  std::set<CUgraphExec> executables;
};

Graphs& state() { return immortal<Graphs>(); }

template <class Use>
CUresult with_graph(CUgraph graph, Use use) {
  const Lock lock = lock_device();
  return state().graphs.contains(graph) ? use(*graph) : CUDA_ERROR_INVALID_VALUE;
}

template <class Use>
CUresult with_executable(CUgraphExec executable, Use use) {
  const Lock lock = lock_device();
  return state().executables.contains(executable) ? use(*executable->graph) : CUDA_ERROR_INVALID_VALUE;
}

// An executable's node is named by the node it was made from.
template <class Use>
CUresult with_node(CUgraphExec executable, CUgraphNode original, Use use) {
  return with_executable(executable, [&](CUgraph_st& graph) {
    const auto node = std::find_if(graph.nodes.begin(), graph.nodes.end(),
                                   [original](const Work& w) { return w.original == original; });
    return node != graph.nodes.end() ? use(*node) : CUDA_ERROR_INVALID_VALUE;
  });
}

void replace(Work& node, Work work) {
  work.enabled = node.enabled;
  work.original = node.original;
  node = std::move(work);
}

CUresult host_work(const CUDA_HOST_NODE_PARAMS& p, Work& work) {
  work = {CU_GRAPH_NODE_TYPE_HOST, [p] { p.fn(p.userData); }};
  return CUDA_SUCCESS;
}

// The three calls that exist for each kind of node. `plan` checks the parameters and makes the work.
template <class Parameters, CUresult (*plan)(const Parameters&, Work&)>
struct NodeCalls {
  static CUresult set(CUgraphNode node, const Parameters* parameters) {
    Work work;
    if (node == nullptr || parameters == nullptr) return CUDA_ERROR_INVALID_VALUE;
    if (const CUresult error = plan(*parameters, work)) return error;
    const Lock lock = lock_device();
    replace(*node, std::move(work));
    return CUDA_SUCCESS;
  }

  static CUresult add(CUgraphNode* out, CUgraph graph, const CUgraphNode*, std::size_t, const Parameters* parameters) {
    Work work;
    if (const CUresult error = set(&work, parameters)) return error;
    return with_graph(graph, [&](CUgraph_st& g) { return answer(out, &g.nodes.emplace_back(std::move(work))); });
  }

  static CUresult set_in(CUgraphExec executable, CUgraphNode original, const Parameters* parameters) {
    return with_node(executable, original, [parameters](Work& node) { return set(&node, parameters); });
  }
};

using Kernel = NodeCalls<CUDA_KERNEL_NODE_PARAMS, kernel_work>;
using Memcpy = NodeCalls<CUDA_MEMCPY3D, copy_work>;
using Memset = NodeCalls<CUDA_MEMSET_NODE_PARAMS, memset_work>;
using Host = NodeCalls<CUDA_HOST_NODE_PARAMS, host_work>;

// Also stands for the event nodes, which have nothing to wait for.
CUresult add_empty(CUgraphNode* out, CUgraph graph) {
  return with_graph(graph, [out](CUgraph_st& g) { return answer(out, &g.nodes.emplace_back()); });
}

CUresult add_child(CUgraphNode* out, CUgraph graph, const CUgraphNode*, std::size_t, CUgraph child) {
  return with_graph(child, [=](CUgraph_st& inner) {
    Work work{CU_GRAPH_NODE_TYPE_GRAPH};
    work.child = std::make_shared<CUgraph_st>(inner);
    return with_graph(graph, [&](CUgraph_st& g) { return answer(out, &g.nodes.emplace_back(std::move(work))); });
  });
}

// An edge against the order of the nodes moves its end, and all that was added after that, behind its start.
CUresult add_dependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, const void*,
                          std::size_t count) {
  return with_graph(graph, [=](CUgraph_st& g) {
    const auto place = [&g](CUgraphNode node) {
      return std::find_if(g.nodes.begin(), g.nodes.end(), [node](const Work& w) { return &w == node; });
    };
    for (std::size_t i = 0; i < count; ++i) {
      const auto start = place(from[i]), end = place(to[i]);
      if (start == g.nodes.end() || end == g.nodes.end() || start == end) return CUDA_ERROR_INVALID_VALUE;
      if (std::distance(g.nodes.begin(), start) > std::distance(g.nodes.begin(), end))
        g.nodes.splice(std::next(start), g.nodes, end, start);
    }
    return CUDA_SUCCESS;
  });
}

CUresult get_nodes(CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
  const Lock lock = lock_device();
  // A child's graph belongs to its node, and is not in the set.
  if (graph == nullptr || count == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *count = nodes == nullptr ? graph->nodes.size() : std::min(*count, graph->nodes.size());
  auto node = graph->nodes.begin();
  for (std::size_t i = 0; nodes != nullptr && i < *count; ++i) nodes[i] = &*node++;
  return CUDA_SUCCESS;
}

CUresult clone(CUgraph* out, CUgraph graph) {
  return with_graph(graph, [out](CUgraph_st& g) { return answer(out, &(*new_graph() = g)); });
}

CUresult destroy(CUgraph graph) {
  return with_graph(graph, [](CUgraph_st& g) {
    state().graphs.erase(&g);
    delete &g;
    return CUDA_SUCCESS;
  });
}

CUresult instantiate(CUgraphExec* out, CUgraph graph) {
  return with_graph(graph, [out](CUgraph_st& g) {
    auto copy = std::make_shared<CUgraph_st>();
    for (const Work& node : g.nodes) copy->nodes.emplace_back(node).original = &node;
    return answer(out, *state().executables.insert(new CUgraphExec_st{copy}).first);
  });
}

CUresult update(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* info) {
  return with_graph(graph, [=](CUgraph_st& source) {
    return with_executable(executable, [&](CUgraph_st& target) {
      const bool alike = std::equal(source.nodes.begin(), source.nodes.end(), target.nodes.begin(), target.nodes.end(),
                                    [](const Work& a, const Work& b) { return a.type == b.type; });
      answer(info,
             CUgraphExecUpdateResultInfo{
                 alike ? CU_GRAPH_EXEC_UPDATE_SUCCESS : CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, nullptr, nullptr});
      if (!alike) return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
      auto next = source.nodes.begin();
      for (Work& node : target.nodes) replace(node, *next++);
      return CUDA_SUCCESS;
    });
  });
}

CUresult launch(CUgraphExec executable, CUstream stream) {
  return with_executable(executable, [=](CUgraph_st&) {
    Work work{CU_GRAPH_NODE_TYPE_GRAPH};
    work.child = executable->graph;
    return submit(stream, std::move(work));
  });
}

CUresult destroy_executable(CUgraphExec executable) {
  return with_executable(executable, [executable](CUgraph_st&) {
    state().executables.erase(executable);
    delete executable;
    return CUDA_SUCCESS;
  });
}

template <class T, class Value>
CUresult answer_if(CUgraphNode node, CUgraphNodeType type, T* out, Value value) {
  return node != nullptr && node->type == type ? answer(out, value(*node)) : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

CUgraph new_graph() {
  const Lock lock = lock_device();
  return *state().graphs.insert(new CUgraph_st).first;
}

Table driver_graphs() {
  return {
      driver(
          "cuGraphCreate", +[](CUgraph* out) { return answer(out, new_graph()); }),
      driver("cuGraphClone", clone),
      driver("cuGraphDestroy", destroy),
      driver("cuGraphAddKernelNode_v2", Kernel::add),
      driver("cuGraphKernelNodeSetParams_v2", Kernel::set),
      driver("cuGraphExecKernelNodeSetParams_v2", Kernel::set_in),
      driver("cuGraphAddMemcpyNode", Memcpy::add),
      driver("cuGraphMemcpyNodeSetParams", Memcpy::set),
      driver("cuGraphExecMemcpyNodeSetParams", Memcpy::set_in),
      driver("cuGraphAddMemsetNode", Memset::add),
      driver("cuGraphMemsetNodeSetParams", Memset::set),
      driver("cuGraphExecMemsetNodeSetParams", Memset::set_in),
      driver("cuGraphAddHostNode", Host::add),
      driver("cuGraphHostNodeSetParams", Host::set),
      driver("cuGraphExecHostNodeSetParams", Host::set_in),
      driver("cuGraphAddEmptyNode", add_empty),
      driver("cuGraphAddEventRecordNode", add_empty),
      driver("cuGraphAddEventWaitNode", add_empty),
      driver("cuGraphAddChildGraphNode", add_child),
      driver("cuGraphAddDependencies_v2", add_dependencies),
      driver("cuGraphGetNodes", get_nodes),
      driver(
          "cuGraphNodeGetType",
          +[](CUgraphNode node, CUgraphNodeType* out) {
            return node != nullptr ? answer(out, node->type) : CUDA_ERROR_INVALID_VALUE;
          }),
      driver(
          "cuGraphKernelNodeGetParams_v2",
          +[](CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* out) {
            return answer_if(node, CU_GRAPH_NODE_TYPE_KERNEL, out, [](const Work& w) { return w.kernel; });
          }),
      driver(
          "cuGraphChildGraphNodeGetGraph",
          +[](CUgraphNode node, CUgraph* out) {
            return answer_if(node, CU_GRAPH_NODE_TYPE_GRAPH, out, [](const Work& w) { return w.child.get(); });
          }),
      driver("cuGraphInstantiateWithFlags", instantiate),
      driver("cuGraphExecUpdate_v2", update),
      driver(
          "cuGraphNodeSetEnabled",
          +[](CUgraphExec executable, CUgraphNode node, unsigned on) {
            return with_node(executable, node, [on](Work& w) { return answer(&w.enabled, on != 0); });
          }),
      driver("cuGraphUpload", accept),
      driver("cuGraphLaunch", launch),
      driver("cuGraphExecDestroy", destroy_executable),
  };
}

}  // namespace cuvet::dryrun
