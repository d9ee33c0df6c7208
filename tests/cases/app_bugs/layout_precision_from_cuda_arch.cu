// The precision is chosen by __CUDA_ARCH__, so the host fills a struct with floats that the kernel reads as doubles.
// expect: struct-layout-mismatch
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

#if defined(FIXED) || (defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 600)
using real = double;
#else
using real = float;
#endif

struct Calibration { real slope, intercept, minimum, maximum; };

__device__ float toKelvin(const Calibration &c, int raw) { return float(c.slope * raw + c.intercept); }
__global__ void calibrate(const Calibration *calibration, const int *raw, float *kelvin, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) kelvin[i] = toKelvin(*calibration, raw[i]);
}

std::vector<float> convert(const Calibration &calibration, const std::vector<int> &readings) {
    int n = int(readings.size());
    DeviceBuffer<Calibration> constants(1);
    DeviceBuffer<int> raw(readings);
    DeviceBuffer<float> kelvin(n);
    CHECK(cudaMemcpy(constants.get(), &calibration, sizeof(calibration), cudaMemcpyHostToDevice));
    calibrate<<<(n + 127) / 128, 128>>>(constants.get(), raw.get(), kelvin.get(), n);  // <- here
    CHECK(cudaGetLastError());
    return kelvin.download();
}

int main() {
    Calibration calibration{0.5, 273.0, 0.0, 1000.0};
    for (float t : convert(calibration, std::vector<int>(900, 40))) VERIFY(t == 293.0f);
}
