// One way to use cuBLAS, right or wrong, for each argument. `// <- MODE` marks the line to blame.
// build: -lcublas
#include <cublas_v2.h>

#include <cstdio>
#include <string>
#include <vector>

static float* device(size_t count) {
  float* buffer = nullptr;
  const std::vector<float> ones(count, 1.f);
  if (cudaMalloc(&buffer, count * sizeof(float)) != cudaSuccess) exit(2);
  if (cudaMemcpy(buffer, ones.data(), count * sizeof(float), cudaMemcpyHostToDevice) != cudaSuccess) exit(2);
  return buffer;
}

static float first_of(const float* buffer) {
  float value = 0;
  return cudaMemcpy(&value, buffer, sizeof value, cudaMemcpyDeviceToHost) == cudaSuccess ? value : -1;
}

constexpr auto N = CUBLAS_OP_N;
static const float one = 1, zero = 0;

// Operands that are not used may be anything.
static bool leaves_operands_out(cublasHandle_t h) {
  float *a = device(24), *c = device(24), host[4] = {};
  return cublasSgeam(h, CUBLAS_OP_T, N, 4, 6, &one, a, 6, &zero, nullptr, 4, c, 4) == 0 &&
         cublasSgeam(h, CUBLAS_OP_T, N, 4, 6, &one, a, 6, &zero, device(1), 4, c, 4) == 0 &&
         cublasSgemm(h, N, N, 4, 0, 600, &one, a, 4, nullptr, 600, &zero, nullptr, 4) == 0 &&
         cublasSgemm(h, N, N, 4, 6, 0, &one, nullptr, 4, nullptr, 1, &one, c, 4) == 0 &&
         cublasSaxpy(h, 0, &one, host, 1, host, 1) == 0 && cublasSscal(h, 400, &one, a, -1) == 0 && first_of(c) == 1;
}

static bool uses_every_kind_of_memory(cublasHandle_t h) {
  float *managed = nullptr, *pinned = nullptr, *pooled = nullptr, *scalars = device(2), fetched[8] = {};
  if (cudaMallocManaged(&managed, 32) || cudaMallocHost(&pinned, 32) || cudaMallocAsync(&pooled, 32, nullptr))
    return false;
  for (int i = 0; i < 8; ++i) managed[i] = pinned[i] = 2;
  return cublasScopy(h, 8, pinned, 1, pooled, 1) == 0 && cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE) == 0 &&
         cublasSdot(h, 8, managed, 1, pooled, 1, scalars) == 0 && cublasSscal(h, 4, scalars, pooled + 4, 1) == 0 &&
         cublasGetVector(4, 4, pooled + 1, 2, fetched, 1) == 0 && fetched[1] == 2 && fetched[2] == 64;
}

static bool is_captured(cublasHandle_t h) {
  float *x = device(8), *y = device(8);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  return !(cudaStreamCreate(&stream) || cublasSetStream(h, stream) ||
           cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) || cublasSaxpy(h, 8, &one, x, 1, y, 1) ||
           cudaStreamEndCapture(stream, &graph) || cudaGraphInstantiate(&executable, graph) ||
           cudaGraphLaunch(executable, stream) || cudaGraphLaunch(executable, stream)) &&
         first_of(y) == 3;
}

int main(int, char** arguments) {
  const std::string mode = arguments[1];
  cublasHandle_t h;
  if (cublasCreate(&h) != CUBLAS_STATUS_SUCCESS) return 2;
  float *a = device(24), *x = device(6), *y = device(6), result = 0;
  std::vector<float> host(24, 1.f);

  if (mode == "correct") return leaves_operands_out(h) && is_captured(h) && uses_every_kind_of_memory(h) ? 0 : 1;
  if (mode == "refusal_handled") return cublasSgemv(h, N, 6, 4, &one, a, 4, x, 1, &zero, y, 1) != 0 ? 0 : 1;
  if (mode == "row_major") cublasSgemv(h, N, 4, 6, &one, a, 6, x, 1, &zero, y, 1);  // <- row_major
  if (mode == "refused") cublasSgemv(h, N, 6, 4, &one, a, 4, x, 1, &zero, y, 1);    // <- refused
  if (mode == "no_handle") cublasSscal(nullptr, 6, &one, x, 1);                     // <- no_handle
  if (mode == "host_vector") cublasSdot(h, 6, host.data(), 1, x, 1, &result);       // <- host_vector
  if (mode == "null") cublasSaxpy(h, 6, &one, nullptr, 1, y, 1);                    // <- null
  if (mode == "freed" && cudaFree(x) == 0) cublasSaxpy(h, 6, &one, x, 1, y, 1);     // <- freed
  if (mode == "device_alpha") cublasSaxpy(h, 6, a, x, 1, y, 1);                     // <- device_alpha
  if (mode == "device_result") cublasSnrm2(h, 6, x, 1, y);                          // <- device_result
  if (mode == "device_dot") cublasSdot(h, 6, x, 1, x, 1, y);
  if (mode == "swapped") cublasGetVector(6, 4, host.data(), 1, x, 1);       // <- swapped
  if (mode == "long_upload") cublasSetVector(24, 4, host.data(), 1, x, 1);  // <- long_upload
  if (mode == "host_alpha" && cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE) == 0)
    cublasSaxpy(h, 6, host.data(), x, 1, y, 1);  // <- host_alpha
  if (mode == "host_pointers") {
    float *as[] = {a, a}, *xs[] = {x, x}, *ys[] = {y, y + 3};
    cublasSgemmBatched(h, N, N, 3, 1, 6, &one, as, 3, xs, 6, &zero, ys, 3, 2);  // <- host_pointers
  }
  printf("%g\n", first_of(y));
}
