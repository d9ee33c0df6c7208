// What the programs that time kernels share. Each takes [REPEATS [NAME]], and prints `NAME MILLISECONDS CHECKSUM` for
// each case: the median time of one launch after a warm-up, and a hash of the bits of its output.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CHECK(call)                                                                \
  do {                                                                             \
    cudaError_t status = (call);                                                   \
    if (status != cudaSuccess) {                                                   \
      std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(status)); \
      std::exit(1);                                                                \
    }                                                                              \
  } while (0)

static __device__ unsigned mix(unsigned x) {
  x = (x ^ x >> 16) * 0x7feb352du;
  x = (x ^ x >> 15) * 0x846ca68bu;
  return x ^ x >> 16;
}

enum Fill { Floats, Bits, RowStarts, Columns };

extern "C" __global__ void setup_fill(unsigned* out, int n, int kind, unsigned seed) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    unsigned bits = mix(i + seed * 0x9e3779b9u);
    if (kind == Floats) bits = __float_as_uint((bits >> 8) / 8388608.f - 1);
    if (kind == RowStarts) bits = i * 32 + (i == 0 || i == n - 1 ? 0 : bits % 24);
    if (kind == Columns) bits = (i / 32 + bits % 4096) % (n / 32);
    out[i] = bits;
  }
}

extern "C" __global__ void setup_hash(unsigned long long* hash, const unsigned* in, int n) {
  unsigned long long sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    sum += (unsigned long long)in[i] * (mix(i) | 1);
  atomicAdd(hash, sum);
}

static int repeats = 21;
static const char* only = nullptr;
static std::vector<void*> buffers;

template <class T>
static T* allocate(int n) {
  void* p;
  CHECK(cudaMalloc(&p, sizeof(T) * n));
  buffers.push_back(p);
  return (T*)p;
}

template <class T = float>
static T* input(int n, Fill kind = Floats) {
  T* p = allocate<T>(n);
  setup_fill<<<528, 256>>>((unsigned*)p, n, kind, (unsigned)buffers.size());
  CHECK(cudaGetLastError());
  return p;
}

static bool wanted(const char* name) { return !only || !std::strcmp(only, name); }

// Hashes the output of the first launch, times the later ones, and frees the case's buffers.
template <class Launch>
static void measure(const char* name, void* out, int words, Launch launch) {
  auto* hash = allocate<unsigned long long>(1);
  CHECK(cudaMemset(hash, 0, sizeof *hash));
  CHECK(cudaMemset(out, 0, words * sizeof(unsigned)));
  launch();
  setup_hash<<<528, 256>>>(hash, (const unsigned*)out, words);
  CHECK(cudaGetLastError());
  std::vector<cudaEvent_t> marks(repeats + 1);
  for (auto& mark : marks) CHECK(cudaEventCreate(&mark));
  CHECK(cudaEventRecord(marks[0]));
  for (int i = 1; i <= repeats; i++) {
    launch();
    CHECK(cudaEventRecord(marks[i]));
  }
  CHECK(cudaGetLastError());
  unsigned long long checksum;
  CHECK(cudaMemcpy(&checksum, hash, sizeof checksum, cudaMemcpyDeviceToHost));
  CHECK(cudaDeviceSynchronize());
  std::vector<float> times(repeats);
  for (int i = 0; i < repeats; i++) CHECK(cudaEventElapsedTime(&times[i], marks[i], marks[i + 1]));
  std::sort(times.begin(), times.end());
  std::printf("%s %.4f %016llx\n", name, times[repeats / 2], checksum);
  std::fflush(stdout);
  for (auto mark : marks) CHECK(cudaEventDestroy(mark));
  for (void* p : buffers) CHECK(cudaFree(p));
  buffers.clear();
}

static void read_arguments(int argc, char** argv) {
  if (argc > 1) repeats = std::max(1, std::atoi(argv[1]));
  if (argc > 2) only = argv[2];
}
