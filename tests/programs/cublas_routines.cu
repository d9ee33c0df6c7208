// Calls each family of cuBLAS's routines on buffers of exactly the size that it needs, and prints a checksum of them.
// With an argument, every buffer is one element too short.
// build: -lcublas
#include <cublas_v2.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <vector>

static int missing = 0;
static std::vector<std::function<double()>> checksums;

static void require(bool ok) {
  if (!ok) exit(1);
}

// No value is 0, so that any triangle can be solved.
template <class T, class Part = T>
T* buffer(int count) {
  std::vector<Part> host((count - missing) * sizeof(T) / sizeof(Part));
  for (size_t i = 0; i < host.size(); ++i) host[i] = Part(float(int((i * i + 3 * i + count) % 7) % 4 * 2 - 3));
  T* device = nullptr;
  require(cudaMalloc(&device, host.size() * sizeof(Part)) == cudaSuccess);
  require(cudaMemcpy(device, host.data(), host.size() * sizeof(Part), cudaMemcpyHostToDevice) == cudaSuccess);
  checksums.push_back([=]() mutable {
    require(cudaMemcpy(host.data(), device, host.size() * sizeof(Part), cudaMemcpyDeviceToHost) == cudaSuccess);
    double sum = 0;
    for (size_t i = 0; i < host.size(); ++i) sum += double(i + 1) * float(host[i]);
    return sum;
  });
  return device;
}

static float* S(int count) { return buffer<float>(count); }
static double* D(int count) { return buffer<double>(count); }
static __half* H(int count) { return buffer<__half>(count); }
static cuComplex* C(int count) { return buffer<cuComplex, float>(count); }
static cuDoubleComplex* Z(int count) { return buffer<cuDoubleComplex, double>(count); }

// The elements of a matrix with gaps between its columns.
static int M(int rows, int columns, int ld) { return (columns - 1) * ld + rows; }

static float** pointers(int members, int count) {
  std::vector<float*> host;
  for (int i = 0; i < members; ++i) host.push_back(S(count + i));
  float** device = nullptr;
  require(cudaMalloc(&device, members * sizeof(float*)) == cudaSuccess);
  require(cudaMemcpy(device, host.data(), members * sizeof(float*), cudaMemcpyHostToDevice) == cudaSuccess);
  return device;
}

static void show(const char* call, cublasStatus_t status, double result) {
  // The order in which arguments are evaluated is not fixed, so the checksums are added.
  for (const auto& checksum : checksums) result += checksum();
  printf("%.*s %zu %d %.5g\n", int(strcspn(call, "(")), call, checksums.size(), status, result);
  checksums.clear();
}

#define RUN(call)                                                           \
  do {                                                                      \
    real = wide = 0, complex = {}, index = 0;                               \
    const cublasStatus_t status = call;                                     \
    show(#call, status, real + wide + index + complex.x + 100 * complex.y); \
  } while (0)

int main(int argc, char**) {
  missing = argc > 1;
  cublasHandle_t h;
  require(cublasCreate(&h) == CUBLAS_STATUS_SUCCESS);
  const float a = 2, b = -1;
  const double da = 2, db = -1;
  const __half ha = 2.f, hb = -1.f;
  const cuComplex ca = {2, 1}, cb = {-1, 3};
  const cuDoubleComplex za = {2, 1}, zb = {-1, 3};
  const auto N = CUBLAS_OP_N, T = CUBLAS_OP_T, Ct = CUBLAS_OP_C;
  const auto upper = CUBLAS_FILL_MODE_UPPER, lower = CUBLAS_FILL_MODE_LOWER;
  const auto left = CUBLAS_SIDE_LEFT, right = CUBLAS_SIDE_RIGHT;
  const auto unit = CUBLAS_DIAG_UNIT, stored = CUBLAS_DIAG_NON_UNIT;
  const auto f16 = CUDA_R_16F, f32 = CUDA_R_32F;
  const auto algorithm = CUBLAS_GEMM_DEFAULT;
  float real;
  double wide;
  cuComplex complex;
  int index;

  RUN(cublasIsamax(h, 5, S(9), 2, &index));
  RUN(cublasIcamin(h, 5, C(5), 1, &index));
  RUN(cublasScasum(h, 5, C(9), 2, &real));
  RUN(cublasDnrm2(h, 5, D(5), 1, &wide));
  RUN(cublasSdot(h, 5, S(9), 2, S(13), -3, &real));
  RUN(cublasCdotc(h, 5, C(5), 1, C(9), 2, &complex));
  RUN(cublasCdotu(h, 5, C(5), 1, C(9), 2, &complex));
  RUN(cublasDotEx(h, 5, S(5), f32, 1, S(9), f32, 2, &real, f32, f32));
  RUN(cublasSaxpy(h, 5, &a, S(5), -1, S(9), 2));
  RUN(cublasDaxpy_64(h, 5, &da, D(5), 1, D(9), 2));
  RUN(cublasAxpyEx(h, 5, &a, f32, H(5), f16, 1, H(9), f16, 2, f32));
  RUN(cublasZcopy(h, 5, Z(5), 1, Z(9), 2));
  RUN(cublasCsscal(h, 5, &a, C(9), 2));
  RUN(cublasSswap(h, 5, S(5), 1, S(9), 2));
  RUN(cublasCrot(h, 5, C(5), 1, C(9), 2, &a, &cb));

  RUN(cublasSgemv(h, N, 3, 5, &a, S(M(3, 5, 4)), 4, S(9), 2, &b, S(3), 1));
  RUN(cublasZgemv(h, Ct, 3, 5, &za, Z(M(3, 5, 4)), 4, Z(3), 1, &zb, Z(9), -2));
  RUN(cublasSgemvStridedBatched(h, T, 3, 5, &a, S(20 + 15), 3, 20, S(3), 1, 0, &b, S(6 + 5), 1, 6, 2));
  RUN(cublasSsymv(h, upper, 4, &a, S(M(4, 4, 5)), 5, S(4), 1, &b, S(7), 2));
  RUN(cublasChemv(h, lower, 4, &ca, C(M(4, 4, 5)), 5, C(4), 1, &cb, C(7), 2));
  RUN(cublasStrmv(h, upper, T, unit, 4, S(M(4, 4, 5)), 5, S(7), 2));
  RUN(cublasZtrsv(h, lower, Ct, stored, 4, Z(M(4, 4, 5)), 5, Z(7), 2));
  RUN(cublasSger(h, 3, 5, &a, S(3), 1, S(9), 2, S(M(3, 5, 4)), 4));
  RUN(cublasCgerc(h, 3, 5, &ca, C(3), 1, C(9), 2, C(M(3, 5, 4)), 4));
  RUN(cublasDsyr(h, lower, 4, &da, D(7), 2, D(M(4, 4, 5)), 5));
  RUN(cublasCher(h, upper, 4, &a, C(7), 2, C(M(4, 4, 5)), 5));
  RUN(cublasCher2(h, lower, 4, &ca, C(4), 1, C(7), 2, C(M(4, 4, 5)), 5));

  RUN(cublasSgemm(h, N, N, 3, 4, 5, &a, S(M(3, 5, 6)), 6, S(M(5, 4, 7)), 7, &b, S(M(3, 4, 8)), 8));
  RUN(cublasDgemm(h, T, T, 3, 4, 5, &da, D(M(5, 3, 6)), 6, D(M(4, 5, 7)), 7, &db, D(M(3, 4, 8)), 8));
  RUN(cublasCgemm3m(h, Ct, N, 3, 4, 5, &ca, C(15), 5, C(20), 5, &cb, C(12), 3));
  RUN(cublasHgemm(h, N, T, 3, 4, 5, &ha, H(15), 3, H(20), 4, &hb, H(12), 3));
  RUN(cublasSgemm_64(h, N, T, 3, 4, 5, &a, S(15), 3, S(20), 4, &b, S(12), 3));
  RUN(cublasSgemmEx(h, N, N, 3, 4, 5, &a, H(15), f16, 3, H(20), f16, 5, &b, S(12), f32, 3));
  RUN(cublasGemmEx(h, T, N, 3, 4, 5, &a, H(15), f16, 5, H(20), f16, 5, &b, S(12), f32, 3, CUBLAS_COMPUTE_32F,
                   algorithm));
  RUN(cublasSgemmStridedBatched(h, N, N, 3, 4, 5, &a, S(2 * 16 + 15), 3, 16, S(20), 5, 0, &b, S(36), 3, 12, 3));
  RUN(cublasGemmStridedBatchedEx(h, N, T, 3, 4, 5, &ha, H(31), f16, 3, 16, H(40), f16, 4, 20, &hb, H(26), f16, 3, 14, 2,
                                 CUBLAS_COMPUTE_16F, algorithm));
  RUN(cublasSsymm(h, right, lower, 3, 4, &a, S(M(4, 4, 5)), 5, S(12), 3, &b, S(M(3, 4, 4)), 4));
  RUN(cublasChemm(h, left, upper, 3, 4, &ca, C(M(3, 3, 5)), 5, C(12), 3, &cb, C(M(3, 4, 4)), 4));
  RUN(cublasSsyrk(h, upper, T, 3, 5, &a, S(M(5, 3, 6)), 6, &b, S(M(3, 3, 4)), 4));
  RUN(cublasCherk(h, lower, N, 3, 5, &a, C(M(3, 5, 6)), 6, &b, C(M(3, 3, 4)), 4));
  RUN(cublasDsyr2k(h, lower, N, 3, 5, &da, D(M(3, 5, 6)), 6, D(15), 3, &db, D(M(3, 3, 4)), 4));
  RUN(cublasCher2k(h, upper, Ct, 3, 5, &ca, C(M(5, 3, 6)), 6, C(15), 5, &b, C(M(3, 3, 4)), 4));
  RUN(cublasStrmm(h, right, upper, N, stored, 3, 4, &a, S(M(4, 4, 5)), 5, S(12), 3, S(M(3, 4, 4)), 4));
  RUN(cublasDtrsm(h, left, lower, N, stored, 3, 4, &da, D(M(3, 3, 5)), 5, D(M(3, 4, 4)), 4));
  RUN(cublasZtrsm(h, right, upper, Ct, unit, 3, 4, &za, Z(M(4, 4, 5)), 5, Z(M(3, 4, 4)), 4));
  RUN(cublasSgeam(h, T, N, 3, 4, &a, S(M(4, 3, 5)), 5, &b, S(12), 3, S(M(3, 4, 4)), 4));
  RUN(cublasSdgmm(h, right, 3, 4, S(12), 3, S(7), 2, S(M(3, 4, 4)), 4));
  if (missing == 0)
    RUN(cublasSgemmBatched(h, N, N, 3, 4, 5, &a, pointers(2, 15), 3, pointers(2, 20), 5, &b, pointers(2, 12), 3, 2));
  require(cublasDestroy(h) == CUBLAS_STATUS_SUCCESS);
}
