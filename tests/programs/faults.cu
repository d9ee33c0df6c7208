// Faults, lifetimes and races, picked by name.
#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

// The index comes from device memory, so no reading of the code can foresee it. Recursion keeps cuvet from adding
// checks, so only a fault or a guard zone tells of a bad one.
__device__ __noinline__ int descend(int depth) { return depth < 2 ? depth : descend(depth - 1) + descend(depth - 2); }
__global__ void scatter(int* out, const long long* indices, int which) { out[indices[which] + descend(which / 2)] = 1; }
__global__ void set_index(long long* indices, int which, long long value) { indices[which] = value; }
__global__ void insist(const int* p) { assert(*p == 1); }
__global__ void fill(int* p) { p[threadIdx.x] = 1; }

__global__ void idle(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

namespace {

void require(bool holds) {
  if (!holds) std::exit(1);
}

template <class T>
T* zeroed(size_t count) {
  T* p = nullptr;
  require(cudaMalloc(&p, count * sizeof(T)) == cudaSuccess && cudaMemset(p, 0, count * sizeof(T)) == cudaSuccess);
  return p;
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  return stream;
}

// Index 0 is good, and index 1 is `bad`.
const long long* indices_with(long long bad) {
  long long* indices = zeroed<long long>(2);
  set_index<<<1, 1>>>(indices, 1, bad);
  require(cudaDeviceSynchronize() == cudaSuccess);
  return indices;
}

constexpr long long far_away = 1LL << 40;

void one_of_ten_thousand() {
  int* out = zeroed<int>(100);
  const long long* indices = indices_with(far_away);
  const cudaStream_t streams[] = {new_stream(), new_stream(), new_stream(), new_stream()};
  for (int i = 0; i < 10000; ++i) {
    if (i == 7001) cudaDeviceSynchronize();  // or an older launch on another stream might still be running
    scatter<<<1, 1, 0, streams[i % 4]>>>(out, indices, i == 7001);  // many launches
  }
  cudaDeviceSynchronize();
}

void in_a_graph() {
  int* out = zeroed<int>(100);
  const long long* indices = indices_with(far_away);
  const cudaStream_t stream = new_stream();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  scatter<<<1, 1, 0, stream>>>(out, indices, 1);  // recorded
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, stream);  // replayed
  cudaStreamSynchronize(stream);
}

void still_fails() {
  int host[101] = {};
  int *first = zeroed<int>(100), *second = zeroed<int>(100);
  require(cudaMemcpy(first, host, sizeof host, cudaMemcpyHostToDevice) == cudaErrorInvalidValue);
  require(cudaFree(second) == cudaSuccess);
  require(cudaMemset(second, 0, 4) == cudaErrorInvalidValue && cudaFree(second) == cudaErrorInvalidValue);
  cudaPointerAttributes attributes{};
  require(cudaPointerGetAttributes(&attributes, second) == cudaSuccess &&
          attributes.type == cudaMemoryTypeUnregistered);
  require(zeroed<int>(100) != second);
}

const std::map<std::string, void (*)()> scenarios = {
    {"one_of_ten_thousand", one_of_ten_thousand},
    {"in_a_graph", in_a_graph},
    {"still_fails", still_fails},
    {"never_waits", [] { scatter<<<1, 1>>>(zeroed<int>(100), indices_with(far_away), 1); }},
    {"asserts",
     [] {
       insist<<<1, 1>>>(zeroed<int>(1));
       cudaDeviceSynchronize();
     }},
    {"just_past_the_end",
     [] {
       scatter<<<1, 1>>>(zeroed<int>(100), indices_with(102), 1);
       cudaDeviceSynchronize();
     }},
    {"fills_the_queue",
     [] {
       for (int i = 0; i < 3000; ++i) idle<<<1, 1>>>(400000);
       cudaDeviceSynchronize();
     }},
    {"after_free_async",
     [] {
       int* p = nullptr;
       cudaMallocAsync(&p, 128, nullptr);
       cudaFreeAsync(p, nullptr);
       fill<<<1, 32>>>(p);
     }},
    {"after_reset",
     [] {
       int* p = zeroed<int>(32);
       cudaDeviceReset();
       fill<<<1, 32>>>(p);
     }},
    {"leaks",
     [] {
       for (int i = 0; i < 3; ++i) zeroed<int>(100);
       cudaFree(zeroed<int>(1));
     }},
    {"crashes_into_own_handler",
     [] {
       volatile int* p = zeroed<int>(100);
       std::signal(SIGSEGV, [](int) { std::_Exit(42); });
       p[3] = 1;  // crashes
     }},
};

}  // namespace

int main(int, char** argv) { scenarios.at(argv[1])(); }
