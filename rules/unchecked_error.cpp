// The wording of a failure that no other rule explains. Whether the program looked is judged in failures.cpp.
#include "rules/rules.hpp"

namespace cuvet::rules {
namespace {

std::string_view likely_cause(int code) {
  switch (code) {
    case status::out_of_memory: return "allocate less, and check the size for a negative or overflowed value";
    case status::not_initialized: return "call cuInit first; CUDA does not work in a child forked after it started";
    case status::invalid_pitch: return "a pitch is in bytes, and at least the width of a row";
    case status::invalid_symbol:
      return "pass the __device__ or __constant__ variable itself, not its address or its name";
    case status::invalid_channel: return "make the descriptor with cudaCreateChannelDesc, for 1, 2 or 4 channels";
    case status::invalid_filter: return "linear filtering needs a texture that is read as floats";
    case status::invalid_norm: return "only 8-bit and 16-bit integers can be read as normalised floats";
    case status::invalid_direction: return "this call does not allow that cudaMemcpyKind";
    case status::insufficient_driver:
      return "install an NVIDIA driver at least as new as the program's CUDA runtime, or use `cuvet --dry-run`";
    case status::no_device:
      return "no GPU is visible: see CUDA_VISIBLE_DEVICES and `cuvet --doctor`, or use `cuvet --dry-run`";
    case status::invalid_device: return "devices are numbered from 0 to cudaGetDeviceCount - 1";
    case status::invalid_context: return "make a context current on this thread first";
    case status::no_kernel_image:
      return "the binary has no code for this GPU: add its architecture to nvcc's -arch or -gencode";
    case status::invalid_ptx: return "the PTX does not compile: ptxas gives the reason";
    case status::unsupported_ptx:
      return "the driver is older than the compiler: update it, or build for this GPU with -arch";
    case status::invalid_handle:
      return "a stream, event or function is destroyed, was never created, or belongs to another device";
    case status::not_found: return "check the name; C++ names are mangled unless declared extern \"C\"";
    case status::capture_unsupported: return "this call is not allowed while a stream is being captured";
    case status::cublas_not_initialized: return "pass a handle from a cublasCreate that succeeded, which needs a GPU";
    case status::cublas_allocation_failed: return "leave cuBLAS some free device memory";
    case status::cublas_architecture_mismatch: return "this GPU lacks what the routine needs";
    case status::cublas_mapping_error: return "check the pointers, the sizes and their order";
    case status::cublas_not_supported: return "cuBLAS has no routine for this mix of types, sizes and alignments";
    default: return {};
  }
}

}  // namespace

Finding unchecked_error(const Failure& failure, const std::optional<Reason>& reason) {
  const bool launch = failure.call.is_runtime_launch();
  const std::string code = status::name(failure.code, failure.call.api);
  Finding finding{.rule = Rule::unchecked_error,
                  .stack = failure.call.stack,
                  .message = launch ? text("a kernel never ran: its launch failed with {}", code)
                                    : text("{} failed with {}", failure.call.name, code),
                  .help = launch ? "call cudaGetLastError after each launch" : "check the call's result"};
  if (!failure.detail.empty()) finding.details.push_back(failure.detail);
  if (!failure.logged.empty()) finding.details.push_back("the driver says: " + failure.logged);
  if (reason) {
    finding.details.insert(finding.details.end(), reason->details.begin(), reason->details.end());
    finding.notes = reason->notes;
  }
  if (const std::string_view cause = reason ? std::string_view(reason->help) : likely_cause(failure.code);
      !cause.empty())
    finding.help = text("{}; and {}", cause, finding.help);
  return finding;
}

}  // namespace cuvet::rules
