// A library that needs cuBLAS, for a program that loads it privately as Python does an extension.
// build: -shared -Xcompiler -fPIC -lcublas
#include <cublas_v2.h>

// The sum of `count` of the 8 ones in a buffer.
extern "C" int sum_of_ones(int count) {
  const float ones[8] = {1, 1, 1, 1, 1, 1, 1, 1};
  float *x = nullptr, sum = 0;
  cublasHandle_t handle = nullptr;
  const bool failed = cudaMalloc(&x, sizeof ones) || cublasCreate(&handle) || cublasSetVector(8, 4, ones, 1, x, 1) ||
                      cublasSasum(handle, count, x, 1, &sum) || cublasDestroy(handle);
  return failed ? -1 : static_cast<int>(sum);
}
