// The nodes of graphs: adding each kind, and reading and changing its parameters.
#include "dryrun/device/graph.hpp"
#include "dryrun/device/node_updates.hpp"
#include "dryrun/table.hpp"

namespace cuvet::dryrun::driver_nodes {
namespace {

// Work with the context that does it, or null for that of the graph's stream.
struct NodeWork {
  Work work;
  CUcontext context = nullptr;
};

// Each of these checks the parameters of one kind of node. `old` is the node that they will change, or null.

NodeWork kernel(const CUDA_KERNEL_NODE_PARAMS* parameters, const CUgraphNode_st* old) {
  const CUDA_KERNEL_NODE_PARAMS& p = given(parameters);
  CUfunction function = p.func != nullptr ? p.func : reinterpret_cast<CUfunction>(p.kern);
  CUctx_st& owner = CUfunc_st::exists(function)                 ? *function->module->context
                    : p.func == nullptr && p.ctx != nullptr     ? CUctx_st::of(p.ctx, CUDA_ERROR_INVALID_CONTEXT)
                    : old != nullptr && old->context != nullptr ? *old->context
                                                                : context();
  LaunchShape shape{{p.gridDimX, p.gridDimY, p.gridDimZ}, {p.blockDimX, p.blockDimY, p.blockDimZ}, p.sharedMemBytes};
  if (old != nullptr) {
    shape.cooperative = std::get<KernelWork>(old->work).launch->requested.cooperative;
    for (const auto& [which, value] : old->attributes) shape.apply(which, value);
  }
  KernelWork work{prepare_launch(owner, function, shape, p.kernelParams, p.extra)};
  if (old != nullptr) work.device_node = std::get<KernelWork>(old->work).device_node;
  if (work.device_node != nullptr) write_device_node(work.device_node, *work.launch);
  return {std::move(work), &owner};
}

NodeWork kernel_of_cuvet(const CUDA_KERNEL_NODE_PARAMS* parameters, const CUgraphNode_st* old) {
  NodeWork planned = kernel(parameters, old);
  std::get<KernelWork>(planned.work).is_cuvets = true;
  return planned;
}

NodeWork copy(const CUDA_MEMCPY3D* shape, const CUgraphNode_st*) { return {copy_work(given(shape))}; }
NodeWork memset(const CUDA_MEMSET_NODE_PARAMS* shape, const CUgraphNode_st*) { return {memset_work(given(shape))}; }
NodeWork child(CUgraph graph, const CUgraphNode_st*) { return {child_work(graph_of(graph))}; }
NodeWork record(CUevent event, const CUgraphNode_st*) { return {RecordWork{&CUevent_st::of(event)}, event->context}; }
NodeWork wait(CUevent event, const CUgraphNode_st*) { return {WaitWork{&CUevent_st::of(event)}}; }

NodeWork host(const CUDA_HOST_NODE_PARAMS* call, const CUgraphNode_st*) {
  require(given(call).fn != nullptr);
  return {HostWork{*call}};
}

NodeWork values(const CUDA_BATCH_MEM_OP_NODE_PARAMS* p, const CUgraphNode_st*) {
  const CUstreamBatchMemOpParams* operations = &given(given(p).paramArray);
  return {value_work({operations, p->count})};
}

NodeWork allocation(CUDA_MEM_ALLOC_NODE_PARAMS* parameters, const CUgraphNode_st*) {
  AllocateWork work = allocate_work(given(parameters));
  parameters->dptr = work.parameters.dptr;
  return {std::move(work)};
}

NodeWork free(CUdeviceptr start, const CUgraphNode_st*) {
  const Region* region = region_at(start);
  require(region != nullptr && region->start == start && region->belongs_to_graph);
  return {FreeWork{start}};
}

// The parameters of a node of any kind. Each member of the union begins as the older structure of its kind does.
NodeWork any(CUgraphNodeParams* parameters, const CUgraphNode_st* old) {
  CUgraphNodeParams& p = given(parameters);
  require(old == nullptr || type_of(old->work) == p.type);
  switch (p.type) {
    case CU_GRAPH_NODE_TYPE_EMPTY: return {};
    case CU_GRAPH_NODE_TYPE_KERNEL: return kernel(reinterpret_cast<CUDA_KERNEL_NODE_PARAMS*>(&p.kernel), old);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return copy(&p.memcpy.copyParams, old);
    case CU_GRAPH_NODE_TYPE_MEMSET: return memset(reinterpret_cast<CUDA_MEMSET_NODE_PARAMS*>(&p.memset), old);
    case CU_GRAPH_NODE_TYPE_HOST: return host(reinterpret_cast<CUDA_HOST_NODE_PARAMS*>(&p.host), old);
    case CU_GRAPH_NODE_TYPE_GRAPH: return child(p.graph.graph, old);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return record(p.eventRecord.event, old);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return wait(p.eventWait.event, old);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return values(reinterpret_cast<CUDA_BATCH_MEM_OP_NODE_PARAMS*>(&p.memOp), old);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: return allocation(reinterpret_cast<CUDA_MEM_ALLOC_NODE_PARAMS*>(&p.alloc), old);
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return free(p.free.dptr, old);
    default:
      omit("conditional and semaphore nodes of graphs, which a dry run refuses");
      throw Error{CUDA_ERROR_NOT_SUPPORTED};
  }
}

template <class Kind>
Kind& work_of(CUgraphNode node) {
  return given(std::get_if<Kind>(&node_of(node).work));
}

// The three calls that exist for each kind of node.
template <auto plan, class Kind = void>
struct Calls;

template <class Parameters, NodeWork (*plan)(Parameters, const CUgraphNode_st*), class Kind>
struct Calls<plan, Kind> {
  static void add(CUgraphNode* out, CUgraph graph, const CUgraphNode* after, std::size_t count, Parameters parameters) {
    given(out);
    graph_of(graph);
    NodeWork planned = plan(parameters, nullptr);
    *out = &graph->add(std::move(planned.work), planned.context, node_list(after, count));
  }

  static void set(CUgraphNode node, Parameters parameters) {
    if constexpr (!std::is_void_v<Kind>) work_of<Kind>(node);
    NodeWork planned = plan(parameters, &node_of(node));
    node->work = std::move(planned.work);
    if (planned.context != nullptr) node->context = planned.context;
  }

  // An executable's node is named by the node that it was made from.
  static void set_in(CUgraphExec executable, CUgraphNode original, Parameters parameters) {
    set(&executable_of(executable).graph->copy_of(original), parameters);
  }
};

using Kernel = Calls<kernel, KernelWork>;
using Copy = Calls<copy, CopyWork>;
using Memset = Calls<memset, CUDA_MEMSET_NODE_PARAMS>;
using Host = Calls<host, HostWork>;
using Child = Calls<child, ChildWork>;
using Record = Calls<record, RecordWork>;
using Wait = Calls<wait, WaitWork>;
using Values = Calls<values, ValueWork>;
using Any = Calls<any>;

void add_any(CUgraphNode* out, CUgraph graph, const CUgraphNode* after, const void*, std::size_t count,
             CUgraphNodeParams* parameters) {
  Any::add(out, graph, after, count, parameters);
}

void add_empty(CUgraphNode* out, CUgraph graph, const CUgraphNode* after, std::size_t count) {
  answer(out, &graph_of(graph).add({}, nullptr, node_list(after, count)));
}

void get_type(CUgraphNode node, CUgraphNodeType* out) { answer(out, type_of(node_of(node).work)); }
void get_kernel(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* out) {
  answer(out, work_of<KernelWork>(node).launch->given);
}
void get_copy(CUgraphNode node, CUDA_MEMCPY3D* out) { answer(out, work_of<CopyWork>(node).shape); }
void get_memset(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* out) { answer(out, work_of<CUDA_MEMSET_NODE_PARAMS>(node)); }
void get_host(CUgraphNode node, CUDA_HOST_NODE_PARAMS* out) { answer(out, work_of<HostWork>(node).call); }
void get_child(CUgraphNode node, CUgraph* out) { answer(out, work_of<ChildWork>(node).graph.get()); }
void get_record(CUgraphNode node, CUevent* out) { answer(out, work_of<RecordWork>(node).event); }
void get_wait(CUgraphNode node, CUevent* out) { answer(out, work_of<WaitWork>(node).event); }
void get_free(CUgraphNode node, CUdeviceptr* out) { answer(out, work_of<FreeWork>(node).start); }

void get_allocation(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* out) {
  answer(out, work_of<AllocateWork>(node).parameters);
}

void get_values(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS* out) {
  auto& operations = work_of<ValueWork>(node).operations;
  given(out) = {node->context, static_cast<unsigned>(operations.size()), operations.data(), 0};
}

void get_attribute(CUgraphNode node, CUkernelNodeAttrID which, CUkernelNodeAttrValue* out) {
  const LaunchShape& shape = work_of<KernelWork>(node).launch->requested;
  const auto found = node->attributes.find(which);
  answer(out, found != node->attributes.end() ? found->second : CUkernelNodeAttrValue{});
  if (which == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) out->cooperative = shape.cooperative ? 1 : 0;
}

void set_attribute(CUgraphNode node, CUkernelNodeAttrID which, const CUkernelNodeAttrValue* value) {
  const std::shared_ptr<const KernelLaunch> launch = work_of<KernelWork>(node).launch;
  CUkernelNodeAttrValue copied = given(value);
  node->set_attribute(which, copied);
  Kernel::set(node, &launch->given);
}

void copy_attributes(CUgraphNode to, CUgraphNode from) {
  for (const auto& [which, value] : std::map(node_of(from).attributes)) set_attribute(to, which, &value);
}

}  // namespace

Table table() {
  return {
      driver<Kernel::add>("cuGraphAddKernelNode_v2"),
      driver<Calls<kernel_of_cuvet>::add>("cuGraphAddKernelNode_v2@cuvet"),
      driver<get_kernel>("cuGraphKernelNodeGetParams_v2"),
      driver<Kernel::set>("cuGraphKernelNodeSetParams_v2"),
      driver<Kernel::set_in>("cuGraphExecKernelNodeSetParams_v2"),
      driver<get_attribute>("cuGraphKernelNodeGetAttribute"),
      driver<set_attribute>("cuGraphKernelNodeSetAttribute"),
      driver<copy_attributes>("cuGraphKernelNodeCopyAttributes"),
      driver<Copy::add>("cuGraphAddMemcpyNode"),
      driver<get_copy>("cuGraphMemcpyNodeGetParams"),
      driver<Copy::set>("cuGraphMemcpyNodeSetParams"),
      driver<Copy::set_in>("cuGraphExecMemcpyNodeSetParams"),
      driver<Memset::add>("cuGraphAddMemsetNode"),
      driver<get_memset>("cuGraphMemsetNodeGetParams"),
      driver<Memset::set>("cuGraphMemsetNodeSetParams"),
      driver<Memset::set_in>("cuGraphExecMemsetNodeSetParams"),
      driver<Host::add>("cuGraphAddHostNode"),
      driver<get_host>("cuGraphHostNodeGetParams"),
      driver<Host::set>("cuGraphHostNodeSetParams"),
      driver<Host::set_in>("cuGraphExecHostNodeSetParams"),
      driver<Child::add>("cuGraphAddChildGraphNode"),
      driver<get_child>("cuGraphChildGraphNodeGetGraph"),
      driver<Child::set_in>("cuGraphExecChildGraphNodeSetParams"),
      driver<Record::add>("cuGraphAddEventRecordNode"),
      driver<get_record>("cuGraphEventRecordNodeGetEvent"),
      driver<Record::set>("cuGraphEventRecordNodeSetEvent"),
      driver<Record::set_in>("cuGraphExecEventRecordNodeSetEvent"),
      driver<Wait::add>("cuGraphAddEventWaitNode"),
      driver<get_wait>("cuGraphEventWaitNodeGetEvent"),
      driver<Wait::set>("cuGraphEventWaitNodeSetEvent"),
      driver<Wait::set_in>("cuGraphExecEventWaitNodeSetEvent"),
      driver<Values::add>("cuGraphAddBatchMemOpNode"),
      driver<get_values>("cuGraphBatchMemOpNodeGetParams"),
      driver<Values::set>("cuGraphBatchMemOpNodeSetParams"),
      driver<Values::set_in>("cuGraphExecBatchMemOpNodeSetParams"),
      driver<Calls<allocation>::add>("cuGraphAddMemAllocNode"),
      driver<get_allocation>("cuGraphMemAllocNodeGetParams"),
      driver<Calls<free>::add>("cuGraphAddMemFreeNode"),
      driver<get_free>("cuGraphMemFreeNodeGetParams"),
      driver<add_empty>("cuGraphAddEmptyNode"),
      driver<Any::add>("cuGraphAddNode"),
      driver<add_any>("cuGraphAddNode_v2"),
      driver<Any::set>("cuGraphNodeSetParams"),
      driver<Any::set_in>("cuGraphExecNodeSetParams"),
      driver<get_type>("cuGraphNodeGetType"),
  };
}

}  // namespace cuvet::dryrun::driver_nodes
