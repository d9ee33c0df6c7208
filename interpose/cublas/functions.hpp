// The hooked functions of cuBLAS, and how the real ones are found. cuvet never loads cuBLAS itself.
#pragma once

#include "model/cublas_routine.hpp"

namespace cuvet::cublas {

// One function, as one place in the program calls it. A process may hold several copies of cuBLAS, and a handle works
// only with the one that made it.
struct Target {
  const char* declaration;
  const Routine& routine;
  void* real = nullptr;  // null in a dry run, and if no cuBLAS is loaded
  int (*get_pointer_mode)(std::uint64_t handle, int* mode) = nullptr;
};

// The first call from a place may take the loader's lock, so hold none of cuvet's.
const Target& target_of(unsigned entry, Address return_address);

bool is_hooked(std::string_view name);
// The hook for an address that dlsym returned, if that is a function of cuBLAS; else `address`.
void* substitute(std::string_view name, void* address);

}  // namespace cuvet::cublas
