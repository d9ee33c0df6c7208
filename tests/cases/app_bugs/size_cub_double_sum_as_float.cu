// The total that CUB reduces into a double is fetched with sizeof(float), which is half of the scalar.
// expect: copy-size-mismatch
#include <cub/device/device_reduce.cuh>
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

namespace stats {
double total(const DeviceBuffer<double> &samples) {
    DeviceBuffer<double> result(1);
    size_t bytes = 0;
    int n = int(samples.size());
    CHECK(cub::DeviceReduce::Sum(nullptr, bytes, samples.get(), result.get(), n));
    DeviceBuffer<char> scratch(bytes);
    CHECK(cub::DeviceReduce::Sum(scratch.get(), bytes, samples.get(), result.get(), n));
    double sum = 0;
#ifdef FIXED
    CHECK(cudaMemcpy(&sum, result.get(), sizeof(double), cudaMemcpyDeviceToHost));
#else
    CHECK(cudaMemcpy(&sum, result.get(), sizeof(float), cudaMemcpyDeviceToHost));  // <- here
#endif
    return sum;
}
double mean(const DeviceBuffer<double> &samples) { return total(samples) / samples.size(); }
}  // namespace stats

int main() {
    DeviceBuffer<double> samples(std::vector<double>(10000, 1.25));
    double mean = stats::mean(samples);
    printf("mean %g\n", mean);
    VERIFY(mean == 1.25);
}
