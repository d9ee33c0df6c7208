// What nvcc's generated code registers, and launches.
#include <map>

#include "dryrun/runtime.hpp"

namespace cuvet::dryrun {
namespace {

struct Fatbin {
  const void* image;
  CUlibrary library = nullptr;
  std::vector<std::pair<void**, const char*>> managed = {};  // where the host keeps each variable's address
};

struct Registered {
  Fatbin* fatbin;
  const char* name;
};

struct Registry {
  std::recursive_mutex mutex;  // taken before the device's
  std::map<const void*, Registered> kernels, variables;
};

Registry& registry() { return immortal<Registry>(); }

struct PendingLaunch {
  dim3 grid, block;
  Bytes shared;
  CUstream stream;
};

// A launch's arguments may launch too. One abandoned by an exception stays, so the oldest give way.
constinit thread_local struct {
  PendingLaunch ring[16];
  std::size_t top;
} pending = {};

int load(Fatbin& fatbin) {
  if (fatbin.library != nullptr) return cudaSuccess;
  if (const int error = cuLibraryLoadData(&fatbin.library, fatbin.image, nullptr, nullptr, 0, nullptr, nullptr, 0))
    return error;
  for (const auto& [address, name] : fatbin.managed) {
    Bytes size = 0;
    cuLibraryGetManaged(reinterpret_cast<CUdeviceptr*>(address), &size, fatbin.library, name);
    registry().variables[*address] = {&fatbin, name};
  }
  return cudaSuccess;
}

Fatbin* register_fatbin(const void* image) {
  offer_image(image);
  return new Fatbin{image};
}

void unregister_fatbin(Fatbin* fatbin) {
  const std::lock_guard lock(registry().mutex);
  for (auto* table : {&registry().kernels, &registry().variables}) {
    std::erase_if(*table, [fatbin](const auto& entry) { return entry.second.fatbin == fatbin; });
  }
  withdraw_image(fatbin->image);
  delete fatbin;
}

template <auto table>
void register_name(Fatbin* fatbin, const void* host, const char*, const char* name) {
  const std::lock_guard lock(registry().mutex);
  (registry().*table)[host] = {fatbin, name};
}

void register_managed(Fatbin* fatbin, void** address, const char*, const char* name) {
  fatbin->managed.emplace_back(address, name);
}

char initialise_module(Fatbin* fatbin) {
  const std::lock_guard lock(registry().mutex);
  return enter_runtime() == 0 && load(*fatbin) == 0 ? 1 : 0;
}

unsigned push_configuration(dim3 grid, dim3 block, Bytes shared, CUstream stream) {
  pending.ring[pending.top++ % std::size(pending.ring)] = {grid, block, shared, stream};
  return 0;
}

int pop_configuration(dim3* grid, dim3* block, Bytes* shared, CUstream* stream) {
  if (pending.top == 0) return leave_runtime(cudaErrorMissingConfiguration);
  const PendingLaunch& launch = pending.ring[--pending.top % std::size(pending.ring)];
  std::tie(*grid, *block, *shared, *stream) = std::tie(launch.grid, launch.block, launch.shared, launch.stream);
  return cudaSuccess;
}

template <bool cooperative>
int launch(const void* function, dim3 g, dim3 b, void** arguments, Bytes shared, CUstream stream) {
  CUfunction kernel = nullptr;
  if (const int error = find_kernel(function, kernel)) return error;
  const auto bytes = static_cast<unsigned>(shared);
  return cooperative ? cuLaunchCooperativeKernel(kernel, g.x, g.y, g.z, b.x, b.y, b.z, bytes, stream, arguments)
                     : cuLaunchKernel(kernel, g.x, g.y, g.z, b.x, b.y, b.z, bytes, stream, arguments, nullptr);
}

// The runtime of CUDA 12 does not leave a block that is too large to the driver.
int launch_in_12(const void* function, dim3 g, dim3 b, void** arguments, Bytes shared, CUstream stream) {
  return std::uint64_t{b.x} * b.y * b.z > 1024 ? cudaErrorInvalidConfiguration
                                               : launch<false>(function, g, b, arguments, shared, stream);
}

int launch_extended(const cudaLaunchConfig_t* c, const void* function, void** arguments) {
  CUfunction kernel = nullptr;
  if (c == nullptr) return cudaErrorInvalidValue;
  if (const int error = find_kernel(function, kernel)) return error;
  const CUlaunchConfig configuration{c->gridDim.x,
                                     c->gridDim.y,
                                     c->gridDim.z,
                                     c->blockDim.x,
                                     c->blockDim.y,
                                     c->blockDim.z,
                                     static_cast<unsigned>(c->dynamicSmemBytes),
                                     c->stream,
                                     reinterpret_cast<CUlaunchAttribute*>(c->attrs),
                                     c->numAttrs};
  return cuLaunchKernelEx(&configuration, kernel, arguments, nullptr);
}

int attributes(cudaFuncAttributes* out, const void* function) {
  CUfunction kernel = nullptr;
  if (out == nullptr) return cudaErrorInvalidValue;
  if (const int error = find_kernel(function, kernel)) return error;
  cudaFuncAttributes& a = *out = {};
  const auto get = [kernel](auto& field, CUfunction_attribute which) {
    int value = 0;
    const CUresult result = cuFuncGetAttribute(&value, which, kernel);
    answer(&field, value);
    return result;
  };
  get(a.sharedSizeBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  get(a.localSizeBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  get(a.numRegs, CU_FUNC_ATTRIBUTE_NUM_REGS);
  get(a.ptxVersion, CU_FUNC_ATTRIBUTE_PTX_VERSION);
  get(a.binaryVersion, CU_FUNC_ATTRIBUTE_BINARY_VERSION);
  get(a.maxDynamicSharedSizeBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  get(a.preferredShmemCarveout, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  return get(a.maxThreadsPerBlock, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
}

int kernel_of(CUfunction* out, const void* function) {
  return out != nullptr ? find_kernel(function, *out) : cudaErrorInvalidValue;
}

int set_attribute(const void* function, CUfunction_attribute which, int value) {
  CUfunction kernel = nullptr;
  const int error = find_kernel(function, kernel);
  return error != 0 ? error : cuFuncSetAttribute(kernel, which, value);
}

int occupancy(int* blocks, const void* function, int threads, Bytes shared) {
  CUfunction kernel = nullptr;
  const int error = find_kernel(function, kernel);
  return error != 0 ? error : cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared);
}

int largest_cluster(int* size, const void* function) {
  CUfunction kernel = nullptr;
  const int error = find_kernel(function, kernel);
  return error != 0 ? error : cuOccupancyMaxPotentialClusterSize(size, kernel, nullptr);
}

}  // namespace

int find_kernel(const void* function, CUfunction& kernel) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().kernels.find(function);
  kernel = static_cast<CUfunction>(const_cast<void*>(function));
  if (found == registry().kernels.end()) return function != nullptr ? cudaSuccess : cudaErrorInvalidDeviceFunction;
  if (const int error = load(*found->second.fatbin)) return error;
  return cuLibraryGetKernel(reinterpret_cast<CUkernel*>(&kernel), found->second.fatbin->library, found->second.name);
}

int find_symbol(const void* symbol, CUdeviceptr& start, std::size_t& size) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().variables.find(symbol);
  if (found == registry().variables.end()) return cudaErrorInvalidSymbol;
  const auto [fatbin, name] = found->second;
  if (const int error = load(*fatbin)) return error;
  return cuLibraryGetGlobal(&start, &size, fatbin->library, name);
}

void unload_modules() {
  const std::lock_guard lock(registry().mutex);
  for (const auto* table : {&registry().kernels, &registry().variables}) {
    for (const auto& [host, entry] : *table) {
      // The host holds the addresses of managed variables, and does not ask again.
      if (entry.fatbin->library != nullptr && entry.fatbin->managed.empty())
        cuLibraryUnload(std::exchange(entry.fatbin->library, nullptr));
    }
  }
}

Table runtime_kernels() {
  const auto nothing = +[] {};
  return {
      plumbing("__cudaRegisterFatBinary", register_fatbin),
      plumbing("__cudaRegisterFatBinaryEnd", nothing),
      plumbing("__cudaUnregisterFatBinary", unregister_fatbin),
      plumbing("__cudaRegisterFunction", register_name<&Registry::kernels>),
      plumbing("__cudaRegisterVar", register_name<&Registry::variables>),
      plumbing("__cudaRegisterManagedVar", register_managed),
      plumbing("__cudaRegisterHostVar", nothing),
      plumbing("__cudaRegisterUnifiedTable", nothing),
      plumbing("__cudaInitModule", initialise_module),
      plumbing("__cudaPushCallConfiguration", push_configuration),
      plumbing("__cudaPopCallConfiguration", pop_configuration),
      // The host's function serves as the handle, so that a missing image fails the launch and not this.
      plumbing(
          "__cudaGetKernel", +[](const void** handle, const void* function) { return answer(handle, function); }),
      runtime<launch<false>>("__cudaLaunchKernel"),
      runtime<launch<false>>("cudaLaunchKernel"),
      runtime<launch_in_12>("cudaLaunchKernel@12"),
      runtime<launch<true>>("cudaLaunchCooperativeKernel"),
      runtime<launch_extended>("cudaLaunchKernelExC"),
      runtime<kernel_of>("cudaGetKernel"),
      runtime<kernel_of>("cudaGetFuncBySymbol"),
      runtime<attributes>("cudaFuncGetAttributes"),
      runtime<set_attribute>("cudaFuncSetAttribute"),
      runtime<accept>("cudaFuncSetCacheConfig"),
      runtime<occupancy>("cudaOccupancyMaxActiveBlocksPerMultiprocessor"),
      runtime<occupancy>("cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags"),
      runtime<largest_cluster>("cudaOccupancyMaxPotentialClusterSize"),
  };
}

}  // namespace cuvet::dryrun
