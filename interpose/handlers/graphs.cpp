// Graphs: their nodes as they are made and changed, and their launches.
#include "interpose/graph_reader.hpp"
#include "interpose/handlers.hpp"
#include "interpose/instrumented_graph.hpp"
#include "session/device/arguments.hpp"

namespace cuvet {
namespace {

using KernelV1 = CUDA_KERNEL_NODE_PARAMS_v1;
using KernelV2 = CUDA_KERNEL_NODE_PARAMS_v2;

// The first version of a kernel node's structure, and the third, begin as the second does.
KernelV2 widen(const auto& given) {
  KernelV2 result{};
  std::memcpy(&result, &given, std::min(sizeof given, sizeof result));
  return result;
}

// The kernel's part of a structure that a call takes.
auto& kernel_in(auto& parameters) { return parameters; }
CUDA_KERNEL_NODE_PARAMS_v3& kernel_in(CUgraphNodeParams& parameters) { return parameters.kernel; }

// A replacement goes into a copy of the program's structure. `executable` and `node` are given for an update.
template <class Pointer>
abi::Ticket give_kernel(Intercepted& hook, Changeable<Pointer> given, Handle executable = {},
                        CUgraphNode node = nullptr) {
  if (given.get() == nullptr) return 0;
  auto copy = *given.get();
  const KernelV2 kernel = widen(kernel_in(copy));
  LaunchCall call{{hook.call(), nullptr, shape_of(kernel), {context_of(kernel)}}, kernel_call_of(kernel)};
  call.launch.recorded = true;
  if (executable != Handle::none && node != nullptr) {
    call.graph_memory = hook.session().graph_memory(executable);
    call.device_updatable = is_device_updatable(node);
    call.context_is_guessed = kernel.func != nullptr;
  }
  const abi::Ticket ticket = launch(hook, call, [&](const KernelCall& chosen) {
    set_kernel_call(kernel_in(copy), chosen);
    given.set(&copy);
  });
  hook.restore_arguments(false);
  return ticket;
}

void give_copy(Intercepted& hook, Copy copy) { transfer(hook, {&copy, 1}, true); }

void give_allocation(Intercepted& hook, const auto& given) {
  if (hook.forward() == CUDA_SUCCESS)
    hook.session().tell(
        event::Allocated{{Allocation::Kind::graph, Address{given.dptr}, given.bytesize, hook.call().stack}});
}

// Each of these handles the parameters that a call gives to a node, whether it adds the node or changes it.
void give(Intercepted& hook, Changeable<const KernelV1*> given) { give_kernel(hook, given); }
void give(Intercepted& hook, Changeable<const KernelV2*> given) { give_kernel(hook, given); }

void give(Intercepted& hook, Changeable<const CUDA_MEMCPY3D*> given) {
  if (given.get() != nullptr) give_copy(hook, copy_of(*given.get()));
}

void give(Intercepted& hook, Changeable<const CUDA_MEMSET_NODE_PARAMS*> given) {
  if (given.get() != nullptr) give_copy(hook, memset_of(*given.get()));
}

void give(Intercepted& hook, Changeable<CUDA_MEM_ALLOC_NODE_PARAMS*> given) {
  if (given.get() != nullptr) give_allocation(hook, *given.get());
}

void give(Intercepted& hook, Changeable<CUgraphNodeParams*> given) {
  const CUgraphNodeParams* node = given.get();
  if (node == nullptr) return;
  if (node->type == CU_GRAPH_NODE_TYPE_KERNEL) give_kernel(hook, given);
  if (node->type == CU_GRAPH_NODE_TYPE_MEMCPY) give_copy(hook, copy_of(node->memcpy.copyParams));
  if (node->type == CU_GRAPH_NODE_TYPE_MEMSET) give_copy(hook, memset_of(node->memset));
  if (node->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) give_allocation(hook, node->alloc);
}

template <class Parameters>
void add_node(Intercepted& hook, Unused, Unused, Unused, Unused, Changeable<Parameters*> given) {
  give(hook, given);
}

void add_node_with_edges(Intercepted& hook, Unused, Unused, Unused, Unused, Unused,
                         Changeable<CUgraphNodeParams*> given) {
  give(hook, given);
}

template <class Parameters>
void set_node(Intercepted& hook, Unused, Changeable<Parameters*> given) {
  give(hook, given);
}

void tell_replaced(Intercepted& hook, Handle executable, CUgraphNode node, GraphContents contents) {
  if (hook.forward() == CUDA_SUCCESS)
    hook.session().tell(event::NodeReplaced{hook.call(), executable, handle_of(node), std::move(contents)});
}

template <class Parameters>
void update_kernel(Intercepted& hook, Handle executable, CUgraphNode node, Changeable<Parameters*> given) {
  const abi::Ticket ticket = give_kernel(hook, given, executable, node);
  if (hook.forward() != CUDA_SUCCESS) return;
  GraphReader reader(hook.session(), hook.call().stack);
  reader.add_given_kernel(node, widen(kernel_in(*given.get())), ticket);
  tell_replaced(hook, executable, node, std::move(reader.contents));
}

void update_transfer(Intercepted& hook, Handle executable, CUgraphNode node, const Copy& copy) {
  give_copy(hook, copy);
  tell_replaced(hook, executable, node, {.copies = {{handle_of(node), copy}}});
}

void update_copy(Intercepted& hook, Handle executable, CUgraphNode node, const CUDA_MEMCPY3D* given) {
  if (given != nullptr) update_transfer(hook, executable, node, copy_of(*given));
}

void update_memset(Intercepted& hook, Handle executable, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* given) {
  if (given != nullptr) update_transfer(hook, executable, node, memset_of(*given));
}

void update_child(Intercepted& hook, Handle executable, CUgraphNode node, CUgraph graph) {
  tell_replaced(hook, executable, node, forward_child_update(hook, executable, node, graph));
}

void update_recorded_event(Intercepted& hook, Handle executable, CUgraphNode node, CUevent event) {
  tell_replaced(hook, executable, node, {.recorded_events = {{handle_of(node), handle_of(event)}}});
}

void update_awaited_event(Intercepted& hook, Handle executable, CUgraphNode node, CUevent event) {
  tell_replaced(hook, executable, node, {.awaited_events = {{handle_of(node), handle_of(event)}}});
}

void update_any(Intercepted& hook, Handle executable, CUgraphNode node, Changeable<CUgraphNodeParams*> given) {
  const CUgraphNodeParams* p = given.get();
  if (p == nullptr) return;
  if (p->type == CU_GRAPH_NODE_TYPE_KERNEL) update_kernel(hook, executable, node, given);
  if (p->type == CU_GRAPH_NODE_TYPE_MEMCPY) update_copy(hook, executable, node, &p->memcpy.copyParams);
  if (p->type == CU_GRAPH_NODE_TYPE_MEMSET) update_transfer(hook, executable, node, memset_of(p->memset));
  if (p->type == CU_GRAPH_NODE_TYPE_GRAPH) update_child(hook, executable, node, p->graph.graph);
  if (p->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) update_recorded_event(hook, executable, node, p->eventRecord.event);
  if (p->type == CU_GRAPH_NODE_TYPE_WAIT_EVENT) update_awaited_event(hook, executable, node, p->eventWait.event);
}

void instantiate(Intercepted& hook, const CUgraphExec* executable, CUgraph graph) {
  auto [contents, memory, markers] = forward_instantiation(hook, graph);
  if (hook.forward() == CUDA_SUCCESS)
    hook.session().graph_instantiated({hook.call(), handle_of(*executable), std::move(contents)}, memory, markers);
}

void update_reporting(Intercepted& hook, Handle executable, CUgraph graph, const UpdateReport& report) {
  GraphContents contents = forward_update(hook, executable, graph, report);
  if (hook.forward() == CUDA_SUCCESS)
    hook.session().tell(event::GraphUpdated{hook.call(), executable, std::move(contents)});
}

void update_graph_v1(Intercepted& hook, Handle executable, CUgraph graph, CUgraphNode* node,
                     CUgraphExecUpdateResult* result) {
  update_reporting(hook, executable, graph, {result, node});
}

void update_graph(Intercepted& hook, Handle executable, CUgraph graph, CUgraphExecUpdateResultInfo* info) {
  update_reporting(
      hook, executable, graph,
      info != nullptr ? UpdateReport{&info->result, &info->errorNode, &info->errorFromNode} : UpdateReport());
}

void enable_node(Intercepted& hook, Handle executable, Handle node, unsigned enabled) {
  if (hook.forward() == CUDA_SUCCESS) hook.session().tell(event::NodeEnabled{executable, node, enabled != 0});
}

void destroy_executable(Intercepted& hook, Handle executable) { hook.session().graph_destroyed(executable); }

void launch_graph(Intercepted& hook, Handle executable) {
  Session& session = hook.session();
  const GraphLaunch graph{hook.call(), executable, hook.stream()};
  if (session.is_capturing(graph.stream)) return;
  const Session::Blocking blocking(session, graph.call);
  session.before(graph);
  session.after(graph, hook.forward());
}

constexpr HandlerRow graph_rows[] = {
    row<PFN_cuGraphInstantiateWithFlags_v11040, instantiate>("cuGraphInstantiate"),
    row<PFN_cuGraphInstantiateWithFlags_v11040, instantiate>("cuGraphInstantiate_v2"),
    row<PFN_cuGraphInstantiateWithFlags_v11040, instantiate>("cuGraphInstantiateWithFlags"),
    row<PFN_cuGraphInstantiateWithParams_v12000, instantiate>("cuGraphInstantiateWithParams"),
    row<PFN_cuGraphExecUpdate_v10020, update_graph_v1>("cuGraphExecUpdate"),
    row<PFN_cuGraphExecUpdate_v12000, update_graph>("cuGraphExecUpdate_v2"),
    row<PFN_cuGraphAddKernelNode_v10000, add_node<const KernelV1>>("cuGraphAddKernelNode"),
    row<PFN_cuGraphAddKernelNode_v12000, add_node<const KernelV2>>("cuGraphAddKernelNode_v2"),
    row<PFN_cuGraphAddMemcpyNode_v10000, add_node<const CUDA_MEMCPY3D>>("cuGraphAddMemcpyNode"),
    row<PFN_cuGraphAddMemsetNode_v10000, add_node<const CUDA_MEMSET_NODE_PARAMS>>("cuGraphAddMemsetNode"),
    row<PFN_cuGraphAddMemAllocNode_v11040, add_node<CUDA_MEM_ALLOC_NODE_PARAMS>>("cuGraphAddMemAllocNode"),
    row<PFN_cuGraphAddNode_v12020, add_node<CUgraphNodeParams>>("cuGraphAddNode"),
    row<PFN_cuGraphAddNode_v12030, add_node_with_edges>("cuGraphAddNode_v2"),
    row<PFN_cuGraphKernelNodeSetParams_v10000, set_node<const KernelV1>>("cuGraphKernelNodeSetParams"),
    row<PFN_cuGraphKernelNodeSetParams_v12000, set_node<const KernelV2>>("cuGraphKernelNodeSetParams_v2"),
    row<PFN_cuGraphMemcpyNodeSetParams_v10000, set_node<const CUDA_MEMCPY3D>>("cuGraphMemcpyNodeSetParams"),
    row<PFN_cuGraphMemsetNodeSetParams_v10000, set_node<const CUDA_MEMSET_NODE_PARAMS>>("cuGraphMemsetNodeSetParams"),
    row<PFN_cuGraphNodeSetParams_v12020, set_node<CUgraphNodeParams>>("cuGraphNodeSetParams"),
    row<PFN_cuGraphExecKernelNodeSetParams_v10010, update_kernel<const KernelV1>>("cuGraphExecKernelNodeSetParams"),
    row<PFN_cuGraphExecKernelNodeSetParams_v12000, update_kernel<const KernelV2>>("cuGraphExecKernelNodeSetParams_v2"),
    row<PFN_cuGraphExecMemcpyNodeSetParams_v10020, update_copy>("cuGraphExecMemcpyNodeSetParams"),
    row<PFN_cuGraphExecMemsetNodeSetParams_v10020, update_memset>("cuGraphExecMemsetNodeSetParams"),
    row<PFN_cuGraphExecNodeSetParams_v12020, update_any>("cuGraphExecNodeSetParams"),
    row<PFN_cuGraphExecChildGraphNodeSetParams_v11010, update_child>("cuGraphExecChildGraphNodeSetParams"),
    row<PFN_cuGraphExecEventRecordNodeSetEvent_v11010, update_recorded_event>("cuGraphExecEventRecordNodeSetEvent"),
    row<PFN_cuGraphExecEventWaitNodeSetEvent_v11010, update_awaited_event>("cuGraphExecEventWaitNodeSetEvent"),
    row<PFN_cuGraphNodeSetEnabled_v11060, enable_node>("cuGraphNodeSetEnabled"),
    row<PFN_cuGraphExecDestroy_v10000, destroy_executable>("cuGraphExecDestroy"),
    row<PFN_cuGraphLaunch_v10000, launch_graph>("cuGraphLaunch"),
};

}  // namespace

std::span<const HandlerRow> graph_handlers() { return graph_rows; }

}  // namespace cuvet
