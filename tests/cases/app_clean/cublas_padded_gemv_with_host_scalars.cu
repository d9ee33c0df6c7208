// cuBLAS takes host scalars and a host result, skips the matrix's unwritten padding and fills an unwritten output.
// expect: clean
// build: -lcublas
#include <cublas_v2.h>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call) do { if (int status = (call)) { fprintf(stderr, "line %d: status %d\n", __LINE__, status); exit(1); } } while (0)
#define VERIFY(ok) do { if (!(ok)) { fprintf(stderr, "line %d: wrong result\n", __LINE__); exit(1); } } while (0)

template <class T> class DeviceBuffer {
  public:
    explicit DeviceBuffer(size_t count) : count_(count) { CHECK(cudaMalloc(&data_, count * sizeof(T))); }
    explicit DeviceBuffer(const std::vector<T> &host) : DeviceBuffer(host.size()) {
        CHECK(cudaMemcpy(data_, host.data(), count_ * sizeof(T), cudaMemcpyHostToDevice));
    }
    DeviceBuffer(const DeviceBuffer &) = delete;
    ~DeviceBuffer() { cudaFree(data_); }
    T *get() const { return data_; }
    size_t size() const { return count_; }
    std::vector<T> download() const {
        std::vector<T> host(count_);
        CHECK(cudaMemcpy(host.data(), data_, count_ * sizeof(T), cudaMemcpyDeviceToHost));
        return host;
    }

  private:
    T *data_ = nullptr;
    size_t count_;
};

class Blas {
  public:
    Blas() { CHECK(cublasCreate(&handle_)); }
    ~Blas() { cublasDestroy(handle_); }
    void multiply(int rows, int columns, const float *a, int lda, const float *x, float *y) {
        const float one = 1.0f, zero = 0.0f;
        CHECK(cublasSgemv(handle_, CUBLAS_OP_N, rows, columns, &one, a, lda, x, 1, &zero, y, 1));
    }
    float dot(int n, const float *x, const float *y) {
        float result = 0;
        CHECK(cublasSdot(handle_, n, x, 1, y, 1, &result));
        return result;
    }

  private:
    cublasHandle_t handle_ = nullptr;
};

__global__ void addBias(float *y, float bias, int n) {
    if (threadIdx.x < n) y[threadIdx.x] += bias;
}

int main() {
    const int rows = 50, columns = 30, lda = 64;
    std::vector<float> matrix(rows * columns, 0.5f);
    DeviceBuffer<float> a(lda * (columns - 1) + rows), x(std::vector<float>(columns, 2.0f)), y(rows);
    Blas blas;
    CHECK(cublasSetMatrix(rows, columns, sizeof(float), matrix.data(), rows, a.get(), lda));
    blas.multiply(rows, columns, a.get(), lda, x.get(), y.get());
    addBias<<<1, 64>>>(y.get(), 2.0f, rows);
    CHECK(cudaGetLastError());
    VERIFY(blas.dot(rows, y.get(), y.get()) == rows * 32.0f * 32.0f);
    for (float v : y.download()) VERIFY(v == 32.0f);
}
