// Kernels for the tests of the passes. Every parameter is one 64-bit word. A comment marks a line that a test expects.
#include <cuda_pipeline_primitives.h>
#include <mma.h>

#define KERNEL extern "C" __global__ void
using Word = long long;

__device__ int table[6];
__constant__ int weights[6];
__device__ const int primes[4] = {2, 3, 5, 7};

// Accesses.

KERNEL gather(int* out, const int* values, const int* index) {
  out[threadIdx.x] = values[index[threadIdx.x]];  // gather
}

KERNEL choose(int* a, int* b, const int* which) {
  int* chosen = which[threadIdx.x] != 0 ? a : b;
  chosen[threadIdx.x] = 1;  // choose
}

KERNEL ping_pong(int* a, int* b, Word rounds) {
#pragma unroll 1
  for (Word round = 0; round < rounds; ++round) {
    a[threadIdx.x] += 1;  // ping pong
    int* other = b;
    b = a, a = other;
  }
}

KERNEL rows(int* const* all) {
  all[blockIdx.x][threadIdx.x] = 1;  // rows
}

KERNEL by_distance(char* from, Word distance) { from[distance] = 1; }

KERNEL mirrored(int* a, int* b) { a[(b - a) + threadIdx.x] = 1; }

KERNEL words(char* bytes, Word at) {
  *reinterpret_cast<int*>(bytes + static_cast<int>(at)) = 1;  // words
}

KERNEL two_arrays(int* out, Word at) {
  __shared__ int first[32], second[32];
  first[threadIdx.x] = second[threadIdx.x] = 1;
  __syncthreads();
  first[static_cast<int>(threadIdx.x + at)] = 2;  // two arrays
  __syncthreads();
  out[threadIdx.x] = first[31 - threadIdx.x] + second[31 - threadIdx.x];
}

KERNEL dynamic(int* out) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = 1;  // dynamic
  __syncthreads();
  out[threadIdx.x] = tile[0];
}

KERNEL digits(int* out, Word count) {
  int local[8];
#pragma unroll 1
  for (int i = 0; i < count; ++i) local[i] = i;  // digits
  *out = local[*out];
}

KERNEL variables(int* out, Word in_table, Word in_weights) {
  table[static_cast<int>(in_table)] = 4;                                   // table
  *out = weights[static_cast<int>(in_weights)] + primes[threadIdx.x + 1];  // weights
}

__device__ __noinline__ void fill(int* to, int count) {
#pragma unroll 1
  for (int i = 0; i < count; ++i) to[i] = i;  // fill
}

KERNEL calls(int* out, Word in_global, Word in_shared) {
  __shared__ int small[4], large[64];
  fill(out, static_cast<int>(in_global));
  fill(small, static_cast<int>(in_shared));
  fill(large, 64);
}

KERNEL staged(int* out, const int* in, Word skipped) {
  __shared__ __align__(16) int tile[4];
  __pipeline_memcpy_async(tile, in, 16, static_cast<size_t>(skipped));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  *out = tile[0];
}

KERNEL matrix(float* out, Word stride) {
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sum;
  nvcuda::wmma::fill_fragment(sum, 1.0F);
  nvcuda::wmma::store_matrix_sync(out, sum, static_cast<unsigned>(stride), nvcuda::wmma::mem_row_major);
}

__device__ int twice(int x) { return 2 * x; }
__device__ int (*operation)(int) = twice;
KERNEL indirect(int* out) { *out = operation(*out); }

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
KERNEL recursive(int* out) { *out = fibonacci(*out); }

// Races and barriers.

// `wait` is 0 for nothing, 1 for the warp and 2 for the block.
KERNEL exchange(int* out, Word partner, Word wait) {
  __shared__ volatile int tile[64];
  tile[threadIdx.x] = threadIdx.x + 1;  // exchange writes
  if (wait == 1) __syncwarp();
  if (wait == 2) __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x ^ partner];  // exchange reads
}

KERNEL overwrites(int* out, Word writer) {
  __shared__ volatile int value;
  if (threadIdx.x == 0) value = 1;
  __syncthreads();
  out[threadIdx.x] = value;
  if (threadIdx.x == writer) value = 2;
}

KERNEL all_write(int* out, Word step, Word writers) {
  __shared__ volatile int value;
  if (threadIdx.x < writers) value = 7 + threadIdx.x * step;
  out[threadIdx.x] = value;
}

KERNEL bytes(int* out) {
  __shared__ char tile[64];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}

KERNEL counts(int* out, Word cleared) {
  __shared__ int count;
  if (cleared != 0 && threadIdx.x == 0) count = 0;
  __syncthreads();
  atomicAdd(&count, threadIdx.x);
  __syncthreads();
  *out = count;
}

KERNEL handshake(int* out) {
  __shared__ volatile int value, is_ready;
  if (threadIdx.x == 0) is_ready = 0;
  __syncthreads();
  if (threadIdx.x == 0) {
    value = 5;
    __threadfence_block();
    is_ready = 1;
  } else if (threadIdx.x == 32) {
    while (is_ready == 0) continue;
    *out = value;
  }
}

// The fence orders global memory, and no flag follows it.
KERNEL tickets(int* out, Word waits) {
  __shared__ int next, tile[64];
  if (threadIdx.x == 0) next = 0;
  __syncthreads();
  tile[threadIdx.x] = atomicAdd(&next, 1);
  if (waits != 0) __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
  __threadfence();
}

KERNEL halves(int* out, Word leaders) {
  if (threadIdx.x >= 64) return;
  if (threadIdx.x < leaders) {
    out[threadIdx.x] = 1;
    asm volatile("bar.sync 0; // leaders" ::: "memory");  // leaders
    out[threadIdx.x] += 1;
  } else {
    asm volatile("bar.sync 0; // others" ::: "memory");  // others
  }
}

KERNEL votes(int* out, Word mask, Word callers) {
  if (threadIdx.x < callers) out[threadIdx.x] = __ballot_sync(static_cast<unsigned>(mask), threadIdx.x % 2);
}

// Uninitialised reads.

KERNEL moves(int* out, const int* in) { out[threadIdx.x] = in[threadIdx.x]; }

KERNEL adds(int* out, const int* in) {
  out[threadIdx.x] = in[threadIdx.x] + 1;  // adds
}

KERNEL subtracts(int* out, const int* in) { out[0] = in[0] - in[1]; }

KERNEL branches(int* out, const int* in) {
  if (in[threadIdx.x] == 0) atomicAdd(out, 1);
}

KERNEL discards(int* out, const int* in, Word valid) {
  const int scaled = 3 * in[threadIdx.x] + 1;
  out[threadIdx.x] = threadIdx.x < valid ? scaled : 0;
}

KERNEL scans(int* out, const int* in, Word valid) {
  const int own = in[threadIdx.x];
  int sum = own;
  for (int step = 1; step < 32; step *= 2) {
    const int below = __shfl_up_sync(~0U, sum, step);
    if (threadIdx.x >= step) sum += below;
  }
  if (threadIdx.x <= valid) out[threadIdx.x] = sum - own;
}

// Lane 13 alone has an unwritten value, and lane `reader` alone has a result.
KERNEL shuffles(int* out, const int* written, const int* unwritten, Word how, Word by, Word reader) {
  int value = (threadIdx.x == 13 ? unwritten : written)[0];
  if (how == 0) value = __shfl_up_sync(~0U, value, static_cast<unsigned>(by), 16);
  if (how == 1) value = __shfl_down_sync(~0U, value, 6, 8);
  if (how == 2) value = __shfl_xor_sync(~0U, value, static_cast<int>(by));
  if (how == 3) value = __shfl_sync(~0U, value, static_cast<int>(by), 8);
  out[threadIdx.x] = value;
  if (threadIdx.x == reader) out[32] = value + 1;
}

KERNEL reduces(int* out, Word filled) {
  __shared__ int tile[64];
  if (threadIdx.x < filled) tile[threadIdx.x] = 1;
  __syncthreads();
  for (int half = 32; half > 0; half /= 2) {
    if (threadIdx.x < half) tile[threadIdx.x] += tile[threadIdx.x + half];  // reduces
    __syncthreads();
  }
  if (threadIdx.x == 0) *out = tile[0];
}
