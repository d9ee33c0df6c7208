// What CUDA's result codes mean. The runtime and the driver share the numbers used here.
#pragma once

#include <string>

namespace cuvet {

enum class Api { runtime, driver, cublas };

namespace status {

inline constexpr int success = 0;
inline constexpr int invalid_value = 1;
inline constexpr int out_of_memory = 2;
inline constexpr int not_initialized = 3;
inline constexpr int shutting_down = 4;
inline constexpr int invalid_configuration = 9;
inline constexpr int invalid_pitch = 12;
inline constexpr int invalid_symbol = 13;
inline constexpr int invalid_channel = 20;
inline constexpr int invalid_direction = 21;
inline constexpr int invalid_filter = 26;
inline constexpr int invalid_norm = 27;
inline constexpr int insufficient_driver = 35;
inline constexpr int no_device = 100;
inline constexpr int invalid_device = 101;
inline constexpr int invalid_context = 201;
inline constexpr int no_kernel_image = 209;
inline constexpr int invalid_ptx = 218;
inline constexpr int unsupported_ptx = 222;
inline constexpr int contained = 226;
inline constexpr int invalid_handle = 400;
inline constexpr int not_found = 500;
inline constexpr int not_ready = 600;
inline constexpr int illegal_address = 700;
inline constexpr int launch_timeout = 702;
inline constexpr int peer_access_already_enabled = 704;
inline constexpr int device_assert = 710;
inline constexpr int not_registered = 713;
inline constexpr int hardware_stack_error = 714;
inline constexpr int misaligned_address = 716;
inline constexpr int launch_failure = 719;
inline constexpr int tensor_memory_leak = 721;
inline constexpr int not_supported = 801;
inline constexpr int mps_client_terminated = 810;
inline constexpr int capture_unsupported = 900;
inline constexpr int external_device = 911;

// cuBLAS numbers its statuses as CUDA does its errors, so the model moves them out of the way.
constexpr int of_cublas(int code) { return code == 0 ? success : 10'000 + code; }
inline constexpr int cublas_not_initialized = of_cublas(1);
inline constexpr int cublas_allocation_failed = of_cublas(3);
inline constexpr int cublas_invalid_value = of_cublas(7);
inline constexpr int cublas_architecture_mismatch = of_cublas(8);
inline constexpr int cublas_mapping_error = of_cublas(11);
inline constexpr int cublas_execution_failed = of_cublas(13);
inline constexpr int cublas_not_supported = of_cublas(15);

// A kernel's fault: it ruins the context, and every later call repeats it.
constexpr bool is_sticky(int code) {
  return code == illegal_address || code == launch_timeout || code == device_assert ||
         (code >= hardware_stack_error && code <= launch_failure) || code == tensor_memory_leak || code == contained ||
         code == mps_client_terminated || code == external_device;
}

// Not a failure: work still running, a request already met, or clean-up after CUDA has shut down.
constexpr bool is_benign(int code) {
  return code == success || code == not_ready || code == shutting_down || code == peer_access_already_enabled;
}

// The enumerator that the program would see, such as cudaErrorInvalidValue.
std::string name(int code, Api api);
// The same for as long as the process lives, or as words ("invalid value"). Null for an unknown code.
const char* spelling(int code, Api api, bool as_words);

}  // namespace status
}  // namespace cuvet
