// Eleven correct kernels of different character, for bench/kernels.
#include <cfloat>

#include "kernel_timing.cuh"

extern "C" {

__global__ void saxpy(float* out, const float* x, const float* y, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a * x[i] + y[i];
}

__global__ void stencil(float* out, const float* in, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  float sum = 0;
  if (x > 0 && y > 0 && x < w - 1 && y < h - 1)
    for (int dy = -1; dy <= 1; dy++)
      for (int dx = -1; dx <= 1; dx++) sum += in[(y + dy) * w + x + dx] * (dx || dy ? 0.1f : 0.2f);
  out[y * w + x] = sum;
}

// Two cached global loads for each multiply-add: nothing hides the cost of a check.
__global__ void sgemm_naive(float* c, const float* a, const float* b, int n) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= n || col >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}

__global__ void sgemm_tiled(float* c, const float* a, const float* b, int n) {
  __shared__ float as[32][32], bs[32][32];
  int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 32 + ty, col = blockIdx.x * 32 + tx;
  float sum = 0;
  for (int t = 0; t < n; t += 32) {
    as[ty][tx] = a[row * n + t + tx];
    bs[ty][tx] = b[(t + ty) * n + col];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 32; k++) sum += as[ty][k] * bs[k][tx];
    __syncthreads();
  }
  c[row * n + col] = sum;
}

// 128 x 128 for each block and 8 x 8 for each thread, with 16-byte loads, held to 128 registers.
__global__ void __launch_bounds__(256, 2)
    sgemm_regs(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b, int n) {
  __shared__ __align__(16) float as[8][128], bs[8][128];
  int t = threadIdx.x, tx = t % 16 * 4, ty = t / 16 * 4;
  a += (blockIdx.y * 128 + t / 2) * n + t % 2 * 4;
  b += t / 32 * n + blockIdx.x * 128 + t % 32 * 4;
  float sum[8][8] = {};
  for (int k0 = 0; k0 < n; k0 += 8) {
    float4 va = *(const float4*)(a + k0), vb = *(const float4*)(b + k0 * n);
    as[t % 2 * 4][t / 2] = va.x, as[t % 2 * 4 + 1][t / 2] = va.y;
    as[t % 2 * 4 + 2][t / 2] = va.z, as[t % 2 * 4 + 3][t / 2] = va.w;
    *(float4*)&bs[t / 32][t % 32 * 4] = vb;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 8; k++) {
      float4 a0 = *(float4*)&as[k][ty], a1 = *(float4*)&as[k][ty + 64];
      float4 b0 = *(float4*)&bs[k][tx], b1 = *(float4*)&bs[k][tx + 64];
      float ra[8] = {a0.x, a0.y, a0.z, a0.w, a1.x, a1.y, a1.z, a1.w};
      float rb[8] = {b0.x, b0.y, b0.z, b0.w, b1.x, b1.y, b1.z, b1.w};
#pragma unroll
      for (int i = 0; i < 8; i++)
#pragma unroll
        for (int j = 0; j < 8; j++) sum[i][j] += ra[i] * rb[j];
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 8; i++) {
    float* row = c + (blockIdx.y * 128 + ty + i % 4 + i / 4 * 64) * n + blockIdx.x * 128 + tx;
    *(float4*)row = make_float4(sum[i][0], sum[i][1], sum[i][2], sum[i][3]);
    *(float4*)(row + 64) = make_float4(sum[i][4], sum[i][5], sum[i][6], sum[i][7]);
  }
}

__global__ void reduce(float* out, const float* in, int n) {
  extern __shared__ float partial[];
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += in[i];
  partial[threadIdx.x] = sum;
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

__global__ void histogram(unsigned* bins, const unsigned* in, int n) {
  __shared__ unsigned counts[256];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    unsigned word = in[i];
    for (int shift = 0; shift < 32; shift += 8) atomicAdd(&counts[word >> shift & 255], 1u);
  }
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}

// CSR, eight threads for each row.
__global__ void spmv(float* y, const int* starts, const int* columns, const float* values, const float* x, int rows) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 8, lane = threadIdx.x % 8;
  float sum = 0;
  if (row < rows)
    for (int i = starts[row] + lane, end = starts[row + 1]; i < end; i += 8) sum += values[i] * x[columns[i]];
  for (int step = 4; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step, 8);
  if (row < rows && lane == 0) y[row] = sum;
}

// Every access to `tables[...]` goes through a pointer that the thread has just loaded.
__global__ void gather(float* out, const float* const* tables, const unsigned* keys, int count, int rows, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned key = keys[i / 32];
  out[i] = tables[key & (count - 1)][(key >> 8 & (rows - 1)) * 32 + i % 32];
}

__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][33];
  int tx = threadIdx.x, ty = threadIdx.y;
  for (int j = 0; j < 32; j += 8) tile[ty + j][tx] = in[(blockIdx.y * 32 + ty + j) * n + blockIdx.x * 32 + tx];
  __syncthreads();
  for (int j = 0; j < 32; j += 8) out[(blockIdx.x * 32 + ty + j) * n + blockIdx.y * 32 + tx] = tile[tx][ty + j];
}

// One block of 256 threads for each row, in three passes.
__global__ void softmax(float* out, const float* in, int columns) {
  __shared__ float tops[8], sums[8];
  in += (size_t)blockIdx.x * columns, out += (size_t)blockIdx.x * columns;
  float top = -FLT_MAX, sum = 0;
  for (int i = threadIdx.x; i < columns; i += 256) top = fmaxf(top, in[i]);
  for (int step = 16; step > 0; step /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, step));
  if (threadIdx.x % 32 == 0) tops[threadIdx.x / 32] = top;
  __syncthreads();
  for (int i = 0; i < 8; i++) top = fmaxf(top, tops[i]);
  for (int i = threadIdx.x; i < columns; i += 256) sum += expf(in[i] - top);
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = 0;
  for (int i = 0; i < 8; i++) sum += sums[i];
  float scale = 1 / sum;
  for (int i = threadIdx.x; i < columns; i += 256) out[i] = expf(in[i] - top) * scale;
}

}  // extern "C"

int main(int argc, char** argv) {
  read_arguments(argc, argv);
  if (wanted("saxpy")) {
    int n = 1 << 26;
    float *x = input(n), *y = input(n), *out = allocate<float>(n);
    measure("saxpy", out, n, [&] { saxpy<<<n / 256, 256>>>(out, x, y, 1.5f, n); });
  }
  if (wanted("stencil")) {
    int n = 8192;
    float *in = input(n * n), *out = allocate<float>(n * n);
    measure("stencil", out, n * n, [&] { stencil<<<dim3(n / 32, n / 8), dim3(32, 8)>>>(out, in, n, n); });
  }
  if (wanted("sgemm_naive")) {
    int n = 1024;
    float *a = input(n * n), *b = input(n * n), *c = allocate<float>(n * n);
    measure("sgemm_naive", c, n * n, [&] { sgemm_naive<<<dim3(n / 32, n / 8), dim3(32, 8)>>>(c, a, b, n); });
  }
  if (wanted("sgemm_tiled")) {
    int n = 1024;
    float *a = input(n * n), *b = input(n * n), *c = allocate<float>(n * n);
    measure("sgemm_tiled", c, n * n, [&] { sgemm_tiled<<<dim3(n / 32, n / 32), dim3(32, 32)>>>(c, a, b, n); });
  }
  if (wanted("sgemm_regs")) {
    int n = 2048;
    float *a = input(n * n), *b = input(n * n), *c = allocate<float>(n * n);
    measure("sgemm_regs", c, n * n, [&] { sgemm_regs<<<dim3(n / 128, n / 128), 256>>>(c, a, b, n); });
  }
  if (wanted("reduce")) {
    int n = 1 << 27, blocks = 1056;
    float *in = input(n), *out = allocate<float>(blocks);
    measure("reduce", out, blocks, [&] { reduce<<<blocks, 1024, 1024 * sizeof(float)>>>(out, in, n); });
  }
  if (wanted("histogram")) {
    int n = 1 << 26;
    unsigned *in = input<unsigned>(n, Bits), *bins = allocate<unsigned>(256);
    measure("histogram", bins, 256, [&] { histogram<<<1056, 256>>>(bins, in, n); });
  }
  if (wanted("spmv")) {
    int rows = 1 << 21;
    int *starts = input<int>(rows + 1, RowStarts), *columns = input<int>(rows * 32, Columns);
    float *values = input(rows * 32), *x = input(rows), *y = allocate<float>(rows);
    measure("spmv", y, rows, [&] { spmv<<<rows / 32, 256>>>(y, starts, columns, values, x, rows); });
  }
  if (wanted("gather")) {
    constexpr int count = 64, rows = 1 << 15, n = 1 << 26;
    float* host[count];
    for (auto& table : host) table = input(rows * 32);
    float** tables = allocate<float*>(count);
    CHECK(cudaMemcpy(tables, host, sizeof host, cudaMemcpyHostToDevice));
    unsigned* keys = input<unsigned>(n / 32, Bits);
    float* out = allocate<float>(n);
    measure("gather", out, n, [&] { gather<<<n / 256, 256>>>(out, tables, keys, count, rows, n); });
  }
  if (wanted("transpose")) {
    int n = 8192;
    float *in = input(n * n), *out = allocate<float>(n * n);
    measure("transpose", out, n * n, [&] { transpose<<<dim3(n / 32, n / 32), dim3(32, 8)>>>(out, in, n); });
  }
  if (wanted("softmax")) {
    int rows = 16384, columns = 4096;
    float *in = input(rows * columns), *out = allocate<float>(rows * columns);
    measure("softmax", out, rows * columns, [&] { softmax<<<rows, 256>>>(out, in, columns); });
  }
}
