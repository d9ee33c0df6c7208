// The work that bench/run times. Each workload prints its own microseconds per operation, start-up excluded.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "workloads: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

__global__ void add(float* out, const float* a, const float* b, int n) {
  if (threadIdx.x < n) out[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
}

float* zeroed(size_t bytes) {
  float* buffer = nullptr;
  check(cudaMalloc(&buffer, bytes));
  check(cudaMemset(buffer, 0, bytes));
  return buffer;
}

template <class Operation>
void time(int count, Operation operation) {
  const auto repeat = [&](int times) {
    for (int i = 0; i < times; ++i) operation();
    check(cudaDeviceSynchronize());
  };
  repeat(count / 10 + 1);
  const auto start = std::chrono::steady_clock::now();
  repeat(count);
  std::printf("%f\n",
              std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / count);
}

void launches(int count) {
  float *out = zeroed(128), *a = zeroed(128), *b = zeroed(128);
  time(count, [=] {
    add<<<1, 32>>>(out, a, b, 32);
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

}  // namespace

int main(int argc, char** argv) {
  const std::string name = argc == 3 ? argv[1] : "";
  const int count = argc == 3 ? std::atoi(argv[2]) : 0;
  if (name == "launches") {
    launches(count);
  } else if (name == "small-copies") {
    copies(count, 256);
  } else if (name == "large-copies") {
    copies(count, size_t{256} << 20);
  } else {
    std::fprintf(stderr, "usage: workloads launches|small-copies|large-copies COUNT\n");
    return 2;
  }
}
