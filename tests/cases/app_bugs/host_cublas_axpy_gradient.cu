// cublasSaxpy is given the host copy of the gradient, as a CPU BLAS would be.
// expect: host-pointer
// build: -lcublas
#include <cublas_v2.h>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call) do { if (int status = (call)) { fprintf(stderr, "line %d: status %d\n", __LINE__, status); exit(1); } } while (0)
#ifdef FIXED
#define VERIFY(ok) do { if (!(ok)) { fprintf(stderr, "line %d: wrong result\n", __LINE__); exit(1); } } while (0)
#else
#define VERIFY(ok) (void)(ok)
#endif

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

class Optimizer {
  public:
    explicit Optimizer(float rate) : step_(-rate) { CHECK(cublasCreate(&handle_)); }
    ~Optimizer() { cublasDestroy(handle_); }
    void update(DeviceBuffer<float> &weights, const float *gradient) {
        CHECK(cublasSaxpy(handle_, int(weights.size()), &step_, gradient, 1, weights.get(), 1));  // <- here
        CHECK(cudaDeviceSynchronize());
    }

  private:
    cublasHandle_t handle_ = nullptr;
    float step_;
};

int main() {
    const int n = 3000;
    std::vector<float> gradient(n, 4.0f);
    DeviceBuffer<float> weights(std::vector<float>(n, 5.0f)), deviceGradient(gradient);
    Optimizer optimizer(0.25f);
#ifdef FIXED
    optimizer.update(weights, deviceGradient.get());
#else
    optimizer.update(weights, gradient.data());
#endif
    for (float w : weights.download()) VERIFY(w == 4.0f);
}
