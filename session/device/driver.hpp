// cuvet's own calls into the driver. They pass no hook.
#pragma once

#include <cuda.h>

#include <atomic>
#include <optional>

#include "model/allocation.hpp"
#include "model/events.hpp"

namespace cuvet {

// The driver's own function, or the stand-in's in a dry run. Null if there is none.
void* driver_symbol(const char* name);

// A function that an older driver may lack.
template <class Signature>
class DriverFunction;

template <class... Args>
class DriverFunction<CUresult(Args...)> {
 public:
  explicit DriverFunction(const char* name) : real_(reinterpret_cast<CUresult (*)(Args...)>(driver_symbol(name))) {}
  CUresult operator()(Args... arguments) const {
    return real_ != nullptr ? real_(arguments...) : CUDA_ERROR_NOT_SUPPORTED;
  }
  explicit operator bool() const { return real_ != nullptr; }

 private:
  CUresult (*real_)(Args...);
};

template <class T>
T to_driver(Handle handle) {
  return reinterpret_cast<T>(static_cast<std::uintptr_t>(handle));
}

inline CUstream to_driver(const Stream& stream) {
  return stream.per_thread ? CU_STREAM_PER_THREAD : to_driver<CUstream>(stream.handle);
}

#define CUVET_SPELLING(function) #function
// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member
#define CUVET_CALLS(member, function) \
  DriverFunction<decltype(function)> member { CUVET_SPELLING(function) }
// NOLINTEND(bugprone-macro-parentheses)

struct Driver {
  // While one lives, this thread's allocations and waits do not break a capture on another thread.
  class Relaxed {
   public:
    Relaxed();
    Relaxed(const Relaxed&) = delete;
    Relaxed& operator=(const Relaxed&) = delete;
    ~Relaxed();

   private:
    CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  };

  // Makes a context current for as long as it lives.
  class InContext {
   public:
    explicit InContext(Handle context);
    InContext(const InContext&) = delete;
    InContext& operator=(const InContext&) = delete;
    ~InContext();

    // False if the driver refused the context.
    explicit operator bool() const { return is_current_; }

   private:
    bool is_current_ = true, is_pushed_ = false;
  };

  [[nodiscard]] Handle current_context() const {
    CUcontext context = nullptr;
    get_context(&context);
    return handle_of(context);
  }
  [[nodiscard]] int device_attribute(CUdevice_attribute which) const;  // of the current device; 0 if unknown
  [[nodiscard]] std::optional<Allocation> pointer_attributes(Address address) const;
  // Null for a handle that is neither a CUkernel nor a CUfunction, and with a driver older than CUDA 12.4.
  [[nodiscard]] std::shared_ptr<Kernel> describe(Handle kernel) const;
  // The current context's function for a handle that `describe` knows.
  [[nodiscard]] CUfunction function_of(Handle kernel) const;
  [[nodiscard]] std::optional<Limits> limits(const Launch& launch) const;
  [[nodiscard]] std::string error_text(int code) const;

  CUVET_CALLS(version, cuDriverGetVersion);
  CUVET_CALLS(error_string, cuGetErrorString);
  CUVET_CALLS(get_context, cuCtxGetCurrent);
  CUVET_CALLS(push_context, cuCtxPushCurrent);
  CUVET_CALLS(pop_context, cuCtxPopCurrent);
  CUVET_CALLS(primary_state, cuDevicePrimaryCtxGetState);
  CUVET_CALLS(get_device, cuCtxGetDevice);
  CUVET_CALLS(get_device_attribute, cuDeviceGetAttribute);
  CUVET_CALLS(get_device_name, cuDeviceGetName);
  CUVET_CALLS(get_pointer_attributes, cuPointerGetAttributes);
  CUVET_CALLS(kernel_name, cuKernelGetName);
  CUVET_CALLS(kernel_parameter, cuKernelGetParamInfo);
  CUVET_CALLS(kernel_function, cuKernelGetFunction);
  CUVET_CALLS(kernel_library, cuKernelGetLibrary);
  CUVET_CALLS(function_module, cuFuncGetModule);
  CUVET_CALLS(function_name, cuFuncGetName);
  CUVET_CALLS(function_parameter, cuFuncGetParamInfo);
  CUVET_CALLS(function_attribute, cuFuncGetAttribute);
  CUVET_CALLS(resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor);
  CUVET_CALLS(is_capturing, cuStreamIsCapturing);
  CUVET_CALLS(query_stream, cuStreamQuery);
  CUVET_CALLS(graph_nodes, cuGraphGetNodes);
  CUVET_CALLS(graph_edges, cuGraphGetEdges);
  CUVET_CALLS(node_type, cuGraphNodeGetType);
  CUVET_CALLS(node_kernel, cuGraphKernelNodeGetParams);
  CUVET_CALLS(node_graph, cuGraphChildGraphNodeGetGraph);
  CUVET_CALLS(node_attribute, cuGraphKernelNodeGetAttribute);
  CUVET_CALLS(node_copy, cuGraphMemcpyNodeGetParams);
  CUVET_CALLS(node_memset, cuGraphMemsetNodeGetParams);
  CUVET_CALLS(node_recorded_event, cuGraphEventRecordNodeGetEvent);
  CUVET_CALLS(node_awaited_event, cuGraphEventWaitNodeGetEvent);

  // For instrumented kernels, markers and guard zones. --light makes none of these.
  CUVET_CALLS(exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
  CUVET_CALLS(allocate_pinned, cuMemHostAlloc);
  CUVET_CALLS(register_host, cuMemHostRegister);
  CUVET_CALLS(unregister_host, cuMemHostUnregister);
  CUVET_CALLS(host_device_pointer, cuMemHostGetDevicePointer);
  CUVET_CALLS(load_module, cuModuleLoadDataEx);
  CUVET_CALLS(unload_module, cuModuleUnload);
  CUVET_CALLS(module_function, cuModuleGetFunction);
  CUVET_CALLS(module_global, cuModuleGetGlobal);
  CUVET_CALLS(set_function_attribute, cuFuncSetAttribute);
  CUVET_CALLS(set_node_kernel, cuGraphKernelNodeSetParams);
  CUVET_CALLS(add_kernel_node, cuGraphAddKernelNode);
  CUVET_CALLS(destroy_node, cuGraphDestroyNode);
  CUVET_CALLS(add_edges, cuGraphAddDependencies);
  CUVET_CALLS(remove_edges, cuGraphRemoveDependencies);
  CUVET_CALLS(allocate, cuMemAlloc);
  CUVET_CALLS(free, cuMemFree);
  CUVET_CALLS(create_stream, cuStreamCreate);
  CUVET_CALLS(write_value, cuStreamWriteValue64);
  CUVET_CALLS(create_event, cuEventCreate);
  CUVET_CALLS(record_event, cuEventRecord);
  CUVET_CALLS(wait_for_event, cuStreamWaitEvent);
  CUVET_CALLS(set_bytes, cuMemsetD8Async);
  CUVET_CALLS(upload, cuMemcpyHtoDAsync);
  CUVET_CALLS(download, cuMemcpyDtoHAsync);
  CUVET_CALLS(wait_for_stream, cuStreamSynchronize);
  CUVET_CALLS(wait_for_context, cuCtxSynchronize);
};

// Its first use, when the session starts, takes the loader's lock.
const Driver& driver();

}  // namespace cuvet
