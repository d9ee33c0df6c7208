// Streams, events and graphs.
#include "dryrun/runtime.hpp"

namespace cuvet::dryrun {
namespace {

int create_stream(CUstream* out) { return cuStreamCreate(out, 0); }
int create_event(CUevent* out) { return cuEventCreate(out, 0); }

// Each turns a node's parameters into the driver's, and hands them to `call`.
int convert(const cudaKernelNodeParams& p, auto call) {
  CUDA_KERNEL_NODE_PARAMS node{nullptr,      p.gridDim.x,      p.gridDim.y,    p.gridDim.z, p.blockDim.x, p.blockDim.y,
                               p.blockDim.z, p.sharedMemBytes, p.kernelParams, p.extra,     nullptr,      nullptr};
  const int error = find_kernel(p.func, node.func);
  return error != 0 ? error : call(&node);
}

int convert(const cudaMemcpy3DParms& p, auto call) {
  CUDA_MEMCPY3D shape;
  return to_driver_copy(p, shape) ? static_cast<int>(call(&shape)) : cudaErrorInvalidMemcpyDirection;
}

int convert(const cudaMemsetParams& p, auto call) {
  const CUDA_MEMSET_NODE_PARAMS shape{raw(address_of(p.dst)), p.pitch, p.value, p.elementSize, p.width, p.height};
  return call(&shape);
}

// The driver's calls for copies and memsets also take a context.
template <auto function, class Parameters, class... Leading>
int forward(const Parameters* given, Leading... leading) {
  if (given == nullptr) return cudaErrorInvalidValue;
  return convert(*given, [=](const auto* converted) {
    if constexpr (std::is_invocable_v<decltype(function), Leading..., decltype(converted)>) {
      return function(leading..., converted);
    } else {
      return function(leading..., converted, current_context());
    }
  });
}

template <auto function, class Parameters>
int add(CUgraphNode* out, CUgraph graph, const CUgraphNode* after, std::size_t count, const Parameters* given) {
  return forward<function>(given, out, graph, after, count);
}

template <auto function, class Parameters>
int set(CUgraphNode node, const Parameters* given) {
  return forward<function>(given, node);
}

template <auto function, class Parameters>
int set_in(CUgraphExec executable, CUgraphNode node, const Parameters* given) {
  return forward<function>(given, executable, node);
}

int add_linear_copy(CUgraphNode* out, CUgraph graph, const CUgraphNode* after, std::size_t count, void* to,
                    const void* from, Bytes size, cudaMemcpyKind kind) {
  const cudaMemcpy3DParms given = linear_copy(to, from, size, kind);
  return add<cuGraphAddMemcpyNode>(out, graph, after, count, &given);
}

int get_kernel_node(CUgraphNode node, cudaKernelNodeParams* out) {
  CUDA_KERNEL_NODE_PARAMS p{};
  if (const int error = cuGraphKernelNodeGetParams(node, &p)) return error;
  return answer(out, cudaKernelNodeParams{p.func,
                                          {p.gridDimX, p.gridDimY, p.gridDimZ},
                                          {p.blockDimX, p.blockDimY, p.blockDimZ},
                                          p.sharedMemBytes,
                                          p.kernelParams,
                                          nullptr});
}

}  // namespace

Table runtime_streams() {
  return {
      runtime<create_stream>("cudaStreamCreate"),
      runtime<cuStreamCreate>("cudaStreamCreateWithFlags"),
      runtime<cuStreamCreateWithPriority>("cudaStreamCreateWithPriority"),
      runtime<cuStreamDestroy>("cudaStreamDestroy"),
      runtime<cuStreamGetFlags>("cudaStreamGetFlags"),
      runtime<cuStreamGetPriority>("cudaStreamGetPriority"),
      runtime<cuStreamGetDevice>("cudaStreamGetDevice"),
      runtime<accept>("cudaStreamSetAttribute"),
      runtime<cuStreamQuery>("cudaStreamQuery"),
      runtime<cuStreamSynchronize>("cudaStreamSynchronize"),
      runtime<cuStreamWaitEvent>("cudaStreamWaitEvent"),
      runtime<cuStreamAddCallback>("cudaStreamAddCallback"),
      runtime<cuLaunchHostFunc>("cudaLaunchHostFunc"),
      runtime<create_event>("cudaEventCreate"),
      runtime<cuEventCreate>("cudaEventCreateWithFlags"),
      runtime<cuEventDestroy>("cudaEventDestroy"),
      runtime<cuEventRecord>("cudaEventRecord"),
      runtime<cuEventRecordWithFlags>("cudaEventRecordWithFlags"),
      runtime<cuEventQuery>("cudaEventQuery"),
      runtime<cuEventSynchronize>("cudaEventSynchronize"),
      runtime<cuEventElapsedTime>("cudaEventElapsedTime"),
      runtime<cuStreamBeginCapture>("cudaStreamBeginCapture"),
      runtime<cuStreamEndCapture>("cudaStreamEndCapture"),
      runtime<cuStreamIsCapturing>("cudaStreamIsCapturing"),
      runtime<cuThreadExchangeStreamCaptureMode>("cudaThreadExchangeStreamCaptureMode"),
      runtime<cuGraphCreate>("cudaGraphCreate"),
      runtime<cuGraphClone>("cudaGraphClone"),
      runtime<cuGraphDestroy>("cudaGraphDestroy"),
      runtime<add<cuGraphAddKernelNode, cudaKernelNodeParams>>("cudaGraphAddKernelNode"),
      runtime<set<cuGraphKernelNodeSetParams, cudaKernelNodeParams>>("cudaGraphKernelNodeSetParams"),
      runtime<set_in<cuGraphExecKernelNodeSetParams, cudaKernelNodeParams>>("cudaGraphExecKernelNodeSetParams"),
      runtime<get_kernel_node>("cudaGraphKernelNodeGetParams"),
      runtime<add<cuGraphAddMemcpyNode, cudaMemcpy3DParms>>("cudaGraphAddMemcpyNode"),
      runtime<add_linear_copy>("cudaGraphAddMemcpyNode1D"),
      runtime<set<cuGraphMemcpyNodeSetParams, cudaMemcpy3DParms>>("cudaGraphMemcpyNodeSetParams"),
      runtime<set_in<cuGraphExecMemcpyNodeSetParams, cudaMemcpy3DParms>>("cudaGraphExecMemcpyNodeSetParams"),
      runtime<add<cuGraphAddMemsetNode, cudaMemsetParams>>("cudaGraphAddMemsetNode"),
      runtime<set<cuGraphMemsetNodeSetParams, cudaMemsetParams>>("cudaGraphMemsetNodeSetParams"),
      runtime<set_in<cuGraphExecMemsetNodeSetParams, cudaMemsetParams>>("cudaGraphExecMemsetNodeSetParams"),
      runtime<cuGraphAddHostNode>("cudaGraphAddHostNode"),
      runtime<cuGraphHostNodeSetParams>("cudaGraphHostNodeSetParams"),
      runtime<cuGraphExecHostNodeSetParams>("cudaGraphExecHostNodeSetParams"),
      runtime<cuGraphAddEmptyNode>("cudaGraphAddEmptyNode"),
      runtime<cuGraphAddEventRecordNode>("cudaGraphAddEventRecordNode"),
      runtime<cuGraphAddEventWaitNode>("cudaGraphAddEventWaitNode"),
      runtime<cuGraphAddChildGraphNode>("cudaGraphAddChildGraphNode"),
      runtime<cuGraphAddDependencies>("cudaGraphAddDependencies"),
      runtime<cuGraphGetNodes>("cudaGraphGetNodes"),
      runtime<cuGraphNodeGetType>("cudaGraphNodeGetType"),
      runtime<cuGraphInstantiateWithFlags>("cudaGraphInstantiate"),
      runtime<cuGraphInstantiateWithFlags>("cudaGraphInstantiateWithFlags"),
      runtime<cuGraphExecUpdate>("cudaGraphExecUpdate"),
      runtime<cuGraphNodeSetEnabled>("cudaGraphNodeSetEnabled"),
      runtime<cuGraphUpload>("cudaGraphUpload"),
      runtime<cuGraphLaunch>("cudaGraphLaunch"),
      runtime<cuGraphExecDestroy>("cudaGraphExecDestroy"),
  };
}

}  // namespace cuvet::dryrun
