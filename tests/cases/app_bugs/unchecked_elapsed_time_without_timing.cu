// A timer's events are created with timing disabled, and the failure of cudaEventElapsedTime is dropped.
// expect: unchecked-error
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

class GpuTimer {
  public:
    GpuTimer() {
#ifdef FIXED
        const unsigned flags = cudaEventDefault;
#else
        const unsigned flags = cudaEventDisableTiming;
#endif
        CHECK(cudaEventCreateWithFlags(&start_, flags));
        CHECK(cudaEventCreateWithFlags(&stop_, flags));
    }
    ~GpuTimer() {
        cudaEventDestroy(start_);
        cudaEventDestroy(stop_);
    }
    template <class Work> float milliseconds(Work work) {
        CHECK(cudaEventRecord(start_));
        work();
        CHECK(cudaEventRecord(stop_));
        CHECK(cudaEventSynchronize(stop_));
        float elapsed = -1.0f;
        cudaEventElapsedTime(&elapsed, start_, stop_);  // <- here
        return elapsed;
    }

  private:
    cudaEvent_t start_, stop_;
};

__global__ void square(float *x, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) x[i] *= x[i];
}

int main() {
    DeviceBuffer<float> x(std::vector<float>(50000, 3.0f));
    GpuTimer timer;
    float elapsed = timer.milliseconds([&] { square<<<32, 256>>>(x.get(), int(x.size())); });
    printf("square took %g ms\n", elapsed);
    VERIFY(elapsed >= 0.0f);
    for (float v : x.download()) VERIFY(v == 9.0f);
}
