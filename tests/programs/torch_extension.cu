// A PyTorch operator that forgets to check where its tensor is.
// build: -shared -Xcompiler -fPIC -cudart shared -ltorch_cpu -lc10
#include <ATen/core/Tensor.h>
#include <torch/library.h>

__global__ void fill_kernel(float* x) { x[threadIdx.x] = 1; }

void fill(const at::Tensor& x) {
  fill_kernel<<<1, 32>>>(x.data_ptr<float>());  // the extension's launch
}

TORCH_LIBRARY(planted, library) { library.def("fill", fill); }
