// thrust::transform runs with the device policy, but its second input range is a std::vector's storage.
// expect: host-pointer
#include <exception>
#include <thrust/execution_policy.h>
#include <thrust/transform.h>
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

struct Discount {
    float fee;
    __host__ __device__ float operator()(float price, float rate) const { return price * rate + fee; }
};
void reprice(const float *prices, const float *rates, float *out, int n) {
    thrust::transform(thrust::device, prices, prices + n, rates, out, Discount{1.0f});  // <- here
}

int main() try {
    const int n = 4096;
    std::vector<float> rates(n, 0.5f);
    DeviceBuffer<float> prices(std::vector<float>(n, 10.0f)), out(n);
#ifdef FIXED
    DeviceBuffer<float> deviceRates(rates);
    reprice(prices.get(), deviceRates.get(), out.get(), n);
#else
    reprice(prices.get(), rates.data(), out.get(), n);
#endif
    for (float price : out.download()) VERIFY(price == 6.0f);
} catch (const std::exception &error) {
    fprintf(stderr, "%s\n", error.what());
    return 1;
}
