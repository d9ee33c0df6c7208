// Calls that CUDA refuses, one for each argument. `// <- MODE` marks the line to blame.
// build: -lcuda
#include <cuda.h>

#include <cstdlib>
#include <string>

static void check(cudaError_t result) {
  if (result != cudaSuccess) exit(1);
}

int main(int, char** arguments) {
  const std::string mode = arguments[1];
  size_t left = 0, total = 0;
  float* buffer = nullptr;
  check(cudaMalloc(&buffer, 60'000));
  check(cudaMemGetInfo(&left, &total));

  void* more = nullptr;
  if (mode == "leak" || mode == "retry") {
    for (int i = 0; i < 6; ++i) check(cudaMalloc(&more, 64 << 20));                             // <- holder
    for (size_t size = total - (1 << 20); cudaMalloc(&more, size) != cudaSuccess; size = 64) {  // <- leak
      if (mode == "leak") abort();
    }
    return 1;
  }
  if (mode == "words") cuMemsetD32(reinterpret_cast<CUdeviceptr>(buffer), 0, 60'000);       // <- words
  if (mode == "stack") cudaFree(&buffer);                                                   // <- stack
  if (mode == "odd_address") cuMemsetD32(reinterpret_cast<CUdeviceptr>(buffer) + 2, 0, 4);  // <- odd_address
  if (mode == "pitch") {
    cudaResourceDesc image = {cudaResourceTypePitch2D};
    image.res.pitch2D = {buffer, cudaCreateChannelDesc<float>(), 150, 100, 600};
    const cudaTextureDesc sampling = {};
    cudaTextureObject_t texture = 0;
    cudaCreateTextureObject(&texture, &image, &sampling, nullptr);  // <- pitch
  }
}
