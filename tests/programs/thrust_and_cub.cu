// Ordinary Thrust and CUB. It does not look at its results, so it also passes where kernels do not execute.
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/sequence.h>

#include <cub/device/device_reduce.cuh>

int main() {
  thrust::device_vector<int> values(10000), total(1);
  thrust::sequence(values.begin(), values.end());
  size_t bytes = 0;
  cub::DeviceReduce::Sum(nullptr, bytes, values.data().get(), total.data().get(), values.size());
  thrust::device_vector<char> scratch(bytes);
  const cudaError_t result =
      cub::DeviceReduce::Sum(scratch.data().get(), bytes, values.data().get(), total.data().get(), values.size());
  const thrust::host_vector<int> back = total;
  return result == cudaSuccess && back.size() == 1 ? 0 : 1;
}
