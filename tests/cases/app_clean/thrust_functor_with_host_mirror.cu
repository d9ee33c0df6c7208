// A functor holds host and device views of one table and uses the right one on each side of thrust::transform.
// expect: clean
#include <exception>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/transform.h>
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

template <class T> struct DualView {
    const T *host, *device;
    __host__ __device__ T operator[](int i) const {
#ifdef __CUDA_ARCH__
        return device[i];
#else
        return host[i];
#endif
    }
};
struct Tariff {
    const char *name;
    DualView<int> rates;
    int zones;
    __host__ __device__ int operator()(int parcel) const { return rates[parcel % zones] + parcel; }
};

int main() try {
    const int n = 3000;
    std::vector<int> rates{5, 7, 11, 13};
    DeviceBuffer<int> deviceRates(rates), costs(n);
    Tariff tariff{"standard", {rates.data(), deviceRates.get()}, int(rates.size())};
    thrust::counting_iterator<int> first(0);
    thrust::transform(thrust::device, first, first + n, costs.get(), tariff);
    auto out = costs.download();
    for (int i = 0; i < n; i++) VERIFY(out[i] == tariff(i));
} catch (const std::exception &error) {
    fprintf(stderr, "%s\n", error.what());
    return 1;
}
