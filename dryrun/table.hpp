// How the files of the stand-in list their functions.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <span>
#include <string_view>
#include <vector>

namespace cuvet::dryrun {

struct Function {
  std::string_view name;
  void* address;
};

using Table = std::vector<Function>;

Table driver_devices();
Table driver_memory();
Table driver_copies();
Table driver_modules();
Table driver_streams();
Table driver_graphs();
Table runtime_devices();
Table runtime_memory();
Table runtime_kernels();
Table runtime_streams();

// A driver function. It may leave out trailing parameters that it has no use for.
template <class Signature>
Function driver(std::string_view name, Signature* function) {
  return {name, reinterpret_cast<void*>(function)};
}

// For a hint or a setting that changes nothing here.
inline CUresult accept() { return CUDA_SUCCESS; }

// Stores a query's answer.
template <class T, class Value>
CUresult answer(T* out, Value value) {
  if (out == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *out = static_cast<T>(value);
  return CUDA_SUCCESS;
}

}  // namespace cuvet::dryrun
