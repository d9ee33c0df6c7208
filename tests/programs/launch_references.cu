// Reaches cudaLaunchKernel by a stub, and as -DCALL, -DADDRESS or -DTABLE says.
__global__ void nothing() {}

using Launch = cudaError_t (*)(const void*, dim3, dim3, void**, size_t, cudaStream_t);
#ifdef TABLE
Launch volatile launch = cudaLaunchKernel;
#else
Launch volatile launch = nullptr;
#endif

int main() {
  nothing<<<1, 1>>>();
#ifdef CALL
  cudaLaunchKernel(static_cast<const void*>(nullptr), 1, 1, nullptr, 0, nullptr);
#elif defined(ADDRESS)
  launch = cudaLaunchKernel;
#endif
}
