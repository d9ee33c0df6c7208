// The work that bench/run times. Each workload prints its own microseconds per operation, start-up excluded.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "timing.hpp"

namespace {

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "workloads: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

__global__ void add(float* out, const float* a, const float* b, int n) {
  if (threadIdx.x < n) out[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
}

__global__ void reverse(float** table) {
  __shared__ float tile[256];
  float* values = *table + 256 * blockIdx.x;
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[255 - threadIdx.x];
}

float* zeroed(size_t bytes) {
  float* buffer = nullptr;
  check(cudaMalloc(&buffer, bytes));
  check(cudaMemset(buffer, 0, bytes));
  return buffer;
}

template <class Operation>
void time(int count, Operation operation) {
  report_time(count, [&](int times) {
    for (int i = 0; i < times; ++i) operation();
    check(cudaDeviceSynchronize());
  });
}

void launches(int count) {
  float *out = zeroed(128), *a = zeroed(128), *b = zeroed(128);
  time(count, [&] {
    add<<<1, 32>>>(out, a, b, 32);
    check(cudaGetLastError());
  });
}

// One operation is a node of a graph that is a chain of the same launches.
void graph_nodes(int count) {
  constexpr int nodes = 100;
  float *out = zeroed(128), *a = zeroed(128), *b = zeroed(128);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < nodes; ++i) add<<<1, 32, 0, stream>>>(out, a, b, 32);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph));
  report_time(count, [&](int times) {
    for (int i = 0; i < times / nodes; ++i) check(cudaGraphLaunch(executable, stream));
    check(cudaDeviceSynchronize());
  });
}

void launches_on_threads(int count) {
  std::vector<std::pair<cudaStream_t, float*>> lanes(8);
  for (auto& [stream, buffer] : lanes) {
    check(cudaStreamCreate(&stream));
    buffer = zeroed(128);
  }
  report_time(count, [&](int times) {
    std::vector<std::thread> threads;
    for (const auto& lane : lanes) {
      threads.emplace_back([lane, each = times / 8] {
        for (int i = 0; i < each; ++i) {
          add<<<1, 32, 0, lane.first>>>(lane.second, lane.second, lane.second, 32);
          check(cudaGetLastError());
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
    check(cudaDeviceSynchronize());
  });
}

// Each launch has other arguments than the last, from 100 buffers that are spread over all the live ones.
void launches_among(int count, size_t host_blocks, size_t device_buffers) {
  const std::vector<std::vector<char>> blocks(host_blocks, std::vector<char>(48));
  std::vector<float*> used;
  for (size_t i = 0; i < device_buffers; ++i) {
    float* buffer = nullptr;
    i % (device_buffers / 100) == 0 ? used.push_back(zeroed(128)) : check(cudaMalloc(&buffer, 128));
  }
  size_t next = 0;
  time(count, [&] {
    ++next;
    add<<<1, 32>>>(used[next % 100], used[(next + 33) % 100], used[(next + 66) % 100], 32);
    check(cudaGetLastError());
  });
}

// One operation is an upload and a download.
void copies(int count, size_t bytes) {
  std::vector<char> host(bytes, 1);
  float* device = zeroed(bytes);
  time(count, [&] {
    check(cudaMemcpy(device, host.data(), bytes, cudaMemcpyHostToDevice));
    check(cudaMemcpy(host.data(), device, bytes, cudaMemcpyDeviceToHost));
  });
}

// One operation allocates a buffer, uses it in a launch and a download, and frees it.
void scratch_buffers(int count) {
  const float* kept = zeroed(128);
  time(count, [&] {
    float *scratch = nullptr, seen = 0;
    check(cudaMalloc(&scratch, 128));
    add<<<1, 32>>>(scratch, kept, kept, 32);
    check(cudaMemcpy(&seen, scratch, sizeof seen, cudaMemcpyDeviceToHost));
    check(cudaFree(scratch));
  });
}

// Prints the megabytes in use on the device after a launch that fills it, with shared memory and a loaded pointer.
void device_memory(int blocks) {
  float* values = zeroed(sizeof(float) * 256 * blocks);
  float** table = reinterpret_cast<float**>(zeroed(sizeof values));
  check(cudaMemcpy(table, &values, sizeof values, cudaMemcpyHostToDevice));
  reverse<<<blocks, 256>>>(table);
  check(cudaDeviceSynchronize());
  size_t unused = 0, total = 0;
  check(cudaMemGetInfo(&unused, &total));
  std::printf("%g\n", (total - unused) / 1e6);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string name = argc == 3 ? argv[1] : "";
  const int count = argc == 3 ? std::atoi(argv[2]) : 0;
  if (name == "launches") {
    launches(count);
  } else if (name == "graph-nodes") {
    graph_nodes(count);
  } else if (name == "threads") {
    launches_on_threads(count);
  } else if (name == "among-few") {
    launches_among(count, 100, 100);
  } else if (name == "among-many") {
    launches_among(count, 1'000'000, 100'000);
  } else if (name == "small-copies") {
    copies(count, 256);
  } else if (name == "large-copies") {
    copies(count, size_t{256} << 20);
  } else if (name == "scratch-buffers") {
    scratch_buffers(count);
  } else if (name == "device-memory") {
    device_memory(count);
  } else {
    std::fprintf(stderr, "usage: workloads NAME COUNT, where bench/run lists the names\n");
    return 2;
  }
}
