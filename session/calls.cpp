#include "session/calls.hpp"

#include <algorithm>

namespace cuvet {
namespace {

using Role = CallTraits::Role;

struct Group {
  CallKind kind;
  Role role;
  bool needs_stack;
  std::string_view names;  // between blanks
};

// A function that is not listed has the default traits.
constexpr Group groups[] = {
    {CallKind::other, Role::plumbing, false, "cudaCreateChannelDesc cudaGetErrorName cudaGetErrorString"},
    {CallKind::other, Role::inert, false, "cuDriverGetVersion cuGetErrorName cuGetErrorString"},
    {CallKind::other, Role::look_up, false, "cuGetProcAddress"},
    {CallKind::other, Role::export_table, false, "cuGetExportTable"},
    {CallKind::last_error, Role::other, false, "cudaGetLastError cudaPeekAtLastError"},
    {CallKind::launch, Role::launch, true, "cudaLaunchCooperativeKernel cudaLaunchKernel"},
    {CallKind::launch, Role::launch_ex, true, "cudaLaunchKernelExC"},
    {CallKind::launch, Role::other, false,
     "cuLaunch cuLaunchCooperativeKernel cuLaunchCooperativeKernelMultiDevice cuLaunchGrid cuLaunchGridAsync "
     "cuLaunchKernel cuLaunchKernelEx"},
    {CallKind::graph_launch, Role::other, true, "cuGraphLaunch cudaGraphLaunch"},
    {CallKind::reset, Role::other, true, "cuDevicePrimaryCtxReset cudaDeviceReset"},
    {CallKind::copy, Role::to_symbol, true, "cudaMemcpyToSymbol cudaMemcpyToSymbolAsync"},
    {CallKind::copy, Role::from_symbol, true, "cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync"},
    {CallKind::copy, Role::other, true,
     "cuMemcpy cuMemcpy2D cuMemcpy2DAsync cuMemcpy2DUnaligned cuMemcpy3D cuMemcpy3DAsync cuMemcpy3DBatchAsync "
     "cuMemcpy3DPeer cuMemcpy3DPeerAsync cuMemcpyAsync cuMemcpyAtoA cuMemcpyAtoD cuMemcpyAtoH cuMemcpyAtoHAsync "
     "cuMemcpyBatchAsync cuMemcpyDtoA cuMemcpyDtoD cuMemcpyDtoDAsync cuMemcpyDtoH cuMemcpyDtoHAsync cuMemcpyHtoA "
     "cuMemcpyHtoAAsync cuMemcpyHtoD cuMemcpyHtoDAsync cuMemcpyPeer cuMemcpyPeerAsync cuMemsetD16 cuMemsetD16Async "
     "cuMemsetD2D16 cuMemsetD2D16Async cuMemsetD2D32 cuMemsetD2D32Async cuMemsetD2D8 cuMemsetD2D8Async cuMemsetD32 "
     "cuMemsetD32Async cuMemsetD8 cuMemsetD8Async cudaMemcpy cudaMemcpy2D cudaMemcpy2DArrayToArray cudaMemcpy2DAsync "
     "cudaMemcpy2DFromArray cudaMemcpy2DFromArrayAsync cudaMemcpy2DToArray cudaMemcpy2DToArrayAsync cudaMemcpy3D "
     "cudaMemcpy3DAsync cudaMemcpy3DBatchAsync cudaMemcpy3DPeer cudaMemcpy3DPeerAsync cudaMemcpyArrayToArray "
     "cudaMemcpyAsync cudaMemcpyBatchAsync cudaMemcpyFromArray cudaMemcpyFromArrayAsync cudaMemcpyPeer "
     "cudaMemcpyPeerAsync cudaMemcpyToArray cudaMemcpyToArrayAsync cudaMemset cudaMemset2D cudaMemset2DAsync "
     "cudaMemset3D cudaMemset3DAsync cudaMemsetAsync"},
    {CallKind::allocation, Role::names_symbol, false, "cudaGetSymbolAddress"},
    {CallKind::other, Role::names_symbol, false, "cudaGetSymbolSize"},
    {CallKind::allocation, Role::other, true,
     "cudaExternalMemoryGetMappedBuffer cudaHostAlloc cudaIpcOpenMemHandle cudaMalloc cudaMalloc3D cudaMallocAsync "
     "cudaMallocFromPoolAsync cudaMallocHost cudaMallocManaged cudaMallocPitch cudaMemPoolImportPointer"},
    {CallKind::creation, Role::other, true,
     "cudaGraphAddMemAllocNode cudaGraphInstantiate cudaGraphInstantiateWithFlags cudaGraphInstantiateWithParams "
     "cudaMalloc3DArray cudaMallocArray cudaMallocMipmappedArray"},
    {CallKind::allocation, Role::other, false,
     "cuIpcOpenMemHandle cuLibraryGetGlobal cuLibraryGetManaged cuMemAddressReserve cuMemAlloc cuMemAllocAsync "
     "cuMemAllocFromPoolAsync cuMemAllocHost cuMemAllocManaged cuMemAllocPitch cuMemHostAlloc "
     "cuMemHostGetDevicePointer cuModuleGetGlobal cudaGraphicsResourceGetMappedPointer cudaHostGetDevicePointer "
     "cudaLibraryGetGlobal cudaLibraryGetManaged"},
    {CallKind::creation, Role::other, false,
     "cuArray3DCreate cuArrayCreate cuCtxCreate cuDeviceGet cuDeviceGetDefaultMemPool cuDeviceGetMemPool "
     "cuDevicePrimaryCtxRetain cuEventCreate cuGraphClone cuGraphConditionalHandleCreate cuGraphCreate "
     "cuGraphInstantiate cuGraphInstantiateWithFlags cuGraphInstantiateWithParams cuGreenCtxCreate "
     "cuGreenCtxStreamCreate cuInit cuIpcOpenEventHandle cuKernelGetFunction cuLibraryGetKernel cuLibraryGetModule "
     "cuLibraryLoadData cuLibraryLoadFromFile cuLinkCreate cuMemCreate cuMemPoolCreate cuMipmappedArrayCreate "
     "cuModuleGetFunction cuModuleLoad cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary cuStreamCreate "
     "cuStreamCreateWithPriority cuStreamEndCapture cuSurfObjectCreate cuTexObjectCreate cuUserObjectCreate "
     "cudaCreateSurfaceObject cudaCreateTextureObject cudaDeviceGetDefaultMemPool cudaDeviceGetMemPool "
     "cudaEventCreate cudaEventCreateWithFlags cudaGetFuncBySymbol cudaGetKernel cudaGraphClone "
     "cudaGraphConditionalHandleCreate cudaGraphCreate cudaInitDevice cudaIpcOpenEventHandle cudaLibraryGetKernel "
     "cudaLibraryLoadData cudaLibraryLoadFromFile cudaMemPoolCreate cudaStreamCreate cudaStreamCreateWithFlags "
     "cudaStreamCreateWithPriority cudaStreamEndCapture cudaUserObjectCreate"},
    {CallKind::other, Role::other, true,
     "cudaDeviceSynchronize cudaEventQuery cudaEventSynchronize cudaStreamQuery cudaStreamSynchronize"},
    {CallKind::other, Role::other, true,
     "cudaFree cudaFreeArray cudaFreeAsync cudaFreeHost cudaFreeMipmappedArray cudaGraphAddKernelNode "
     "cudaGraphAddMemcpyNode cudaGraphAddMemcpyNode1D cudaGraphAddMemcpyNodeFromSymbol "
     "cudaGraphAddMemcpyNodeToSymbol cudaGraphAddMemsetNode cudaGraphAddNode cudaGraphExecChildGraphNodeSetParams "
     "cudaGraphExecEventRecordNodeSetEvent cudaGraphExecEventWaitNodeSetEvent "
     "cudaGraphExecExternalSemaphoresSignalNodeSetParams cudaGraphExecExternalSemaphoresWaitNodeSetParams "
     "cudaGraphExecHostNodeSetParams cudaGraphExecKernelNodeSetParams cudaGraphExecMemcpyNodeSetParams "
     "cudaGraphExecMemcpyNodeSetParams1D cudaGraphExecMemcpyNodeSetParamsFromSymbol "
     "cudaGraphExecMemcpyNodeSetParamsToSymbol cudaGraphExecMemsetNodeSetParams cudaGraphExecNodeSetParams "
     "cudaGraphExecUpdate cudaGraphExternalSemaphoresSignalNodeSetParams "
     "cudaGraphExternalSemaphoresWaitNodeSetParams cudaGraphHostNodeSetParams cudaGraphKernelNodeSetParams "
     "cudaGraphMemcpyNodeSetParams cudaGraphMemcpyNodeSetParams1D cudaGraphMemcpyNodeSetParamsFromSymbol "
     "cudaGraphMemcpyNodeSetParamsToSymbol cudaGraphMemsetNodeSetParams cudaGraphNodeSetParams cudaHostRegister "
     "cudaHostUnregister cudaIpcCloseMemHandle"},
};

// The name without the suffixes that cuda.h and cuda_runtime_api.h add for a version or a default stream.
std::string_view spelling_of(std::string_view symbol) {
  if (without_stream_suffix(symbol) == "__cudaLaunchKernel") return "cudaLaunchKernel";  // what <<<>>> calls
  return symbol.substr(0, symbol.find('_', 2));
}

}  // namespace

CallTraits CallTraits::of(std::string_view symbol) {
  const std::string_view name = spelling_of(symbol);
  for (const Group& group : groups) {
    const std::vector<std::string_view> names = split(group.names, ' ');
    if (std::find(names.begin(), names.end(), name) != names.end())
      return {name, group.kind, group.role, group.needs_stack};
  }
  // A reserved name is called by the code that nvcc generates, and may return no status.
  return {name, CallKind::other, name.starts_with("__") ? Role::plumbing : Role::other};
}

std::string_view without_stream_suffix(std::string_view symbol) {
  return symbol.ends_with("_ptsz") || symbol.ends_with("_ptds") ? symbol.substr(0, symbol.size() - 5) : symbol;
}

}  // namespace cuvet
