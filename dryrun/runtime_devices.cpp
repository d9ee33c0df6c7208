#include <atomic>

#include "dryrun/runtime.hpp"
#include "dryrun/stand_in.hpp"
#include "model/status.hpp"

namespace cuvet::dryrun {
namespace {

constinit thread_local int last_error = 0;
std::atomic<CUcontext> primary;

int set_device(int ordinal) { return ordinal == 0 ? cuCtxSetCurrent(primary) : CUDA_ERROR_INVALID_DEVICE; }

int reset() {
  unload_modules();
  const CUresult result = cuDevicePrimaryCtxReset(0);
  primary = nullptr;
  return result;
}

int properties(cudaDeviceProp* out, int ordinal) {
  if (out == nullptr) return cudaErrorInvalidValue;
  cudaDeviceProp& p = *out = {};
  const auto get = [](auto& field, CUdevice_attribute which) { answer(&field, device_attribute(which)); };
  for (int axis = 0; axis < 3; ++axis) {
    get(p.maxThreadsDim[axis], static_cast<CUdevice_attribute>(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis));
    get(p.maxGridSize[axis], static_cast<CUdevice_attribute>(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis));
  }
  p.totalGlobalMem = total_memory();
  get(p.sharedMemPerBlock, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  get(p.regsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  get(p.warpSize, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  get(p.memPitch, CU_DEVICE_ATTRIBUTE_MAX_PITCH);
  get(p.maxThreadsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  get(p.totalConstMem, CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY);
  get(p.major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  get(p.minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  get(p.textureAlignment, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
  get(p.texturePitchAlignment, CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT);
  get(p.multiProcessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  get(p.canMapHostMemory, CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY);
  get(p.concurrentKernels, CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS);
  get(p.asyncEngineCount, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT);
  get(p.unifiedAddressing, CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING);
  get(p.memoryBusWidth, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
  get(p.l2CacheSize, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  get(p.maxThreadsPerMultiProcessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  get(p.streamPrioritiesSupported, CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED);
  get(p.sharedMemPerMultiprocessor, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  get(p.regsPerMultiprocessor, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  get(p.managedMemory, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY);
  get(p.concurrentManagedAccess, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
  get(p.canUseHostPointerForRegisteredMem, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM);
  get(p.cooperativeLaunch, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH);
  get(p.sharedMemPerBlockOptin, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  get(p.maxBlocksPerMultiProcessor, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
  get(p.reservedSharedMemPerBlock, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  get(p.hostRegisterSupported, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED);
  get(p.memoryPoolsSupported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
  get(p.clusterLaunch, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH);
  return cuDeviceGetName(p.name, sizeof p.name, ordinal);
}

int entry_point(const char* name, void** function, int version, cuuint64_t flags,
                CUdriverProcAddressQueryResult* found) {
  return cuGetProcAddress(name, function, version, flags, found);
}

int latest_entry_point(const char* name, void** function, cuuint64_t flags, CUdriverProcAddressQueryResult* found) {
  return entry_point(name, function, CUDA_VERSION, flags, found);
}

template <bool as_words>
const char* error_text(int code) {
  const char* words = status::spelling(code, Api::runtime, as_words);
  return words != nullptr ? words : "unrecognized error code";
}

int set_flags(unsigned flags) { return cuDevicePrimaryCtxSetFlags(0, flags); }
int version(int* out) { return answer(out, CUDART_VERSION); }
int first_device(int* out) { return answer(out, 0); }
int no_peer(int ordinal) { return ordinal == 0 ? cudaErrorPeerAccessUnsupported : cudaErrorInvalidDevice; }

}  // namespace

int enter_runtime() {
  if (primary == nullptr) {
    const std::lock_guard lock(immortal<std::mutex>());
    if (CUcontext context = primary; context == nullptr) {
      if (const CUresult error = cuInit(0)) return error;
      cuDevicePrimaryCtxRetain(&context, 0);
      primary = context;
    }
  }
  return current_context() == nullptr ? cuCtxSetCurrent(primary) : CUDA_SUCCESS;
}

int leave_runtime(int result) {
  if (result != cudaSuccess && result != cudaErrorNotReady) last_error = result;
  return result;
}

int unsupported_runtime_call() { return leave_runtime(cudaErrorNotSupported); }

Table runtime_devices() {
  return {
      plumbing(
          "cudaGetLastError", +[] { return std::exchange(last_error, 0); }),
      plumbing(
          "cudaPeekAtLastError", +[] { return last_error; }),
      plumbing("cudaGetErrorName", error_text<false>),
      plumbing("cudaGetErrorString", error_text<true>),
      plumbing("cudaDriverGetVersion", version),
      plumbing("cudaRuntimeGetVersion", version),
      runtime<cuDeviceGetCount>("cudaGetDeviceCount"),
      runtime<first_device>("cudaGetDevice"),
      runtime<first_device>("cudaChooseDevice"),
      runtime<set_device>("cudaSetDevice"),
      runtime<set_device>("cudaInitDevice"),
      runtime<properties>("cudaGetDeviceProperties"),
      runtime<cuDeviceGetAttribute>("cudaDeviceGetAttribute"),
      runtime<cuCtxSynchronize>("cudaDeviceSynchronize"),
      runtime<reset>("cudaDeviceReset"),
      runtime<set_flags>("cudaSetDeviceFlags"),
      runtime<cuCtxGetFlags>("cudaGetDeviceFlags"),
      runtime<cuCtxSetLimit>("cudaDeviceSetLimit"),
      runtime<cuCtxGetLimit>("cudaDeviceGetLimit"),
      runtime<cuCtxSetCacheConfig>("cudaDeviceSetCacheConfig"),
      runtime<cuCtxGetStreamPriorityRange>("cudaDeviceGetStreamPriorityRange"),
      runtime<cuDeviceCanAccessPeer>("cudaDeviceCanAccessPeer"),
      runtime<no_peer>("cudaDeviceEnablePeerAccess"),
      runtime<accept>("cudaProfilerStart"),
      runtime<accept>("cudaProfilerStop"),
      runtime<entry_point>("cudaGetDriverEntryPointByVersion"),
      runtime<latest_entry_point>("cudaGetDriverEntryPoint"),
  };
}

}  // namespace cuvet::dryrun
