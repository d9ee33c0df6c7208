// Five of CUB's algorithms, for bench/kernels.
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda/std/functional>

#include "kernel_timing.cuh"

constexpr int n = 1 << 24;

// `algorithm` takes CUB's temporary storage and its size, the input and the output.
template <class Algorithm>
static void measure_algorithm(const char* name, Algorithm algorithm) {
  if (!wanted(name)) return;
  unsigned *in = input<unsigned>(2 * n, Bits), *out = allocate<unsigned>(2 * n);
  size_t bytes = 0;
  CHECK(algorithm(nullptr, bytes, in, out));
  char* storage = allocate<char>(static_cast<int>(bytes));
  measure(name, out, 2 * n, [&] { CHECK(algorithm(storage, bytes, in, out)); });
}

int main(int argc, char** argv) {
  read_arguments(argc, argv);
  measure_algorithm("radix_sort_keys", [](void* storage, size_t& bytes, const unsigned* in, unsigned* out) {
    return cub::DeviceRadixSort::SortKeys(storage, bytes, in, out, n);
  });
  measure_algorithm("radix_sort_pairs", [](void* storage, size_t& bytes, const unsigned* in, unsigned* out) {
    return cub::DeviceRadixSort::SortPairs(storage, bytes, in, out, in + n, out + n, n);
  });
  measure_algorithm("merge_sort", [](void* storage, size_t& bytes, const unsigned* in, unsigned* out) {
    return cub::DeviceMergeSort::SortKeysCopy(storage, bytes, in, out, n, cuda::std::less<>());
  });
  measure_algorithm("exclusive_sum", [](void* storage, size_t& bytes, const unsigned* in, unsigned* out) {
    return cub::DeviceScan::ExclusiveSum(storage, bytes, in, out, 2 * n);
  });
  measure_algorithm("inclusive_max", [](void* storage, size_t& bytes, const unsigned* in, unsigned* out) {
    return cub::DeviceScan::InclusiveScan(storage, bytes, in, out, cuda::maximum<>(), 2 * n);
  });
}
