// A kernel made of CUB's parts, for the tests of the passes.
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_store.cuh>

// Sorts by the high bits with one algorithm, and then by all bits with another.
extern "C" __global__ void __launch_bounds__(64) sorts(unsigned* out, const unsigned* in, long long count) {
  constexpr int threads = 64, items = 3;
  using Load = cub::BlockLoad<unsigned, threads, items, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Radix = cub::BlockRadixSort<unsigned, threads, items>;
  using Merge = cub::BlockMergeSort<unsigned, threads, items>;
  __shared__ union {
    Load::TempStorage load;
    Radix::TempStorage radix;
    Merge::TempStorage merge;
  } storage;
  unsigned keys[items];
  Load(storage.load).Load(in, keys, static_cast<int>(count), ~0U);
  __syncthreads();
  Radix(storage.radix).Sort(keys, 24, 32);
  __syncthreads();
  Merge(storage.merge).Sort(keys, [](unsigned a, unsigned b) { return a < b; });
  cub::StoreDirectBlocked(static_cast<int>(threadIdx.x), out, keys, static_cast<int>(count));
}
