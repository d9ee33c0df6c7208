// What the files of the stand-in runtime share. Its functions call the driver by its exported names, which are hooks.
#pragma once

#include "dryrun/device.hpp"

namespace cuvet::dryrun {

// Starts the driver, and makes the primary context current if this thread has none.
int enter_runtime();
// Keeps a failure as the thread's last error.
int leave_runtime(int result);

template <auto function>
struct RuntimeCall;

template <class Result, class... Args, Result (*function)(Args...)>
struct RuntimeCall<function> {
  static int call(Args... arguments) {
    const int error = enter_runtime();
    return leave_runtime(error != 0 ? error : static_cast<int>(function(arguments...)));
  }
};

// A runtime function. Many take the same arguments as a driver function and return the same codes, and so are that.
template <auto function>
Function runtime(std::string_view name) {
  return {name, reinterpret_cast<void*>(RuntimeCall<function>::call)};
}

// One that needs no context and sets no last error.
template <class Signature>
Function plumbing(std::string_view name, Signature* function) {
  return {name, reinterpret_cast<void*>(function)};
}

// The device's address and size for a host-side symbol.
int find_symbol(const void* symbol, CUdeviceptr& start, std::size_t& size);
// The kernel for a host-side function. Anything else is taken to be a handle already.
int find_kernel(const void* function, CUfunction& kernel);
// After a device reset, variables start again from their initial values.
void unload_modules();

// A runtime copy's description as the driver's. False for a kind that does not exist.
bool to_driver_copy(const cudaMemcpy3DParms& given, CUDA_MEMCPY3D& shape);
cudaMemcpy3DParms linear_copy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind);

}  // namespace cuvet::dryrun
