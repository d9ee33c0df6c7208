// What cuvet learns from frameworks themselves, where the driver sees only a pool's blocks and finished machine code.
#pragma once

#include "interpose/intercepted.hpp"

namespace cuvet {

void watch_pytorch(Intercepted& hook, Address start, Bytes size);
void tell_if_cupy_is_unknown(Session& session);

// The driver has given device memory to the call, which may come from a framework's pool.
inline void watch_pools(Intercepted& hook, Address start, Bytes size) {
  watch_pytorch(hook, start, size);
  tell_if_cupy_is_unknown(hook.session());
}

// Python is about to initialise the extension module in this file, and so the thread holds the interpreter's lock.
void before_python_module(std::string_view path);

// Whether `name` is a function by which NVRTC or nvJitLink is given its options.
bool is_compiler_function(std::string_view name);
// A function that calls `real` with one more option, so that the machine code keeps its PTX.
void* with_line_info(void* real);

}  // namespace cuvet
