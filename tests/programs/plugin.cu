// A C++ CUDA plug-in, for a C host or Python.
// build: -shared -Xcompiler -fPIC
#include <pthread.h>

#include <stdexcept>

__global__ void fill(int* p) { p[threadIdx.x] = 1; }

extern "C" void plugin_launch(int threads) {
  int* p = nullptr;
  cudaMalloc(&p, 4 * 2000);
  fill<<<1, threads>>>(p);  // the plug-in's launch
}

extern "C" int plugin_throws_and_catches() {
  try {
    plugin_launch(32);
    throw std::runtime_error("on purpose");
  } catch (const std::runtime_error&) {
    return 1;
  }
}

extern "C" void* plugin_exits_thread(void* destroyed) {
  const struct Witness {
    ~Witness() { *flag = 1; }
    int* flag;
  } witness{static_cast<int*>(destroyed)};
  plugin_launch(32);
  pthread_exit(nullptr);
}
