// Reaches cudaLaunchKernel by a stub, and as -DCALL, -DADDRESS, -DTABLE or -DWRAPPER says. -DNAMES only names it.
#include <cstdio>

__global__ void nothing() {}

using Launch = cudaError_t (*)(const void*, dim3, dim3, void**, size_t, cudaStream_t);
#ifdef TABLE
Launch volatile launch = cudaLaunchKernel;
#else
Launch volatile launch = nullptr;
#endif

#ifdef WRAPPER
cudaError_t wrapper(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}
#endif

int main() {
  nothing<<<1, 1>>>();
#ifdef CALL
  cudaLaunchKernel(static_cast<const void*>(nullptr), 1, 1, nullptr, 0, nullptr);
#elif defined(ADDRESS)
  launch = cudaLaunchKernel;
#elif defined(NAMES)
  std::printf("%s %s", "cudaLaunchKernel", "cudaRuntimeGetVersion");
#endif
}
