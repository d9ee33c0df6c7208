// The knots are uploaded with sizeof the std::vector object instead of the size of its elements.
// expect: copy-size-mismatch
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

__device__ float midpoint(const float *knots, int k) { return 0.5f * (knots[k] + knots[k + 1]); }
__global__ void resample(const float *knots, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = midpoint(knots, i);
}

class Curve {
  public:
    explicit Curve(int n) : knots_(n), device_(n) {
        for (int i = 0; i < n; i++) knots_[i] = 2.0f * i;
    }
    std::vector<float> midpoints() {
        sync();
        int n = int(knots_.size()) - 1;
        DeviceBuffer<float> out(n);
        resample<<<(n + 63) / 64, 64>>>(device_.get(), out.get(), n);
        CHECK(cudaGetLastError());
        return out.download();
    }

  private:
    void sync() {
#ifdef FIXED
        CHECK(cudaMemcpy(device_.get(), knots_.data(), knots_.size() * sizeof(float), cudaMemcpyHostToDevice));
#else
        CHECK(cudaMemcpy(device_.get(), knots_.data(), sizeof(knots_), cudaMemcpyHostToDevice));  // <- here
#endif
    }
    std::vector<float> knots_;
    DeviceBuffer<float> device_;
};

int main() {
    auto points = Curve(257).midpoints();
    for (int i = 0; i < 256; i++) VERIFY(points[i] == 2.0f * i + 1);
}
