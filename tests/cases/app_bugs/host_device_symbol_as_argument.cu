// A __device__ array is named in host code as a kernel argument, which passes the address of its host shadow.
// expect: host-pointer
#include <array>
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

namespace dsp {
constexpr int kTaps = 5, kBlock = 128;
__device__ float lowPass[kTaps];

__global__ void fir(const float *in, const float *taps, float *out, int n) {
    __shared__ float tile[kBlock + kTaps - 1];
    int base = blockIdx.x * kBlock;
    for (int k = threadIdx.x; k < kBlock + kTaps - 1; k += kBlock) tile[k] = in[min(base + k, n - 1)];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < kTaps; k++) sum += taps[k] * tile[threadIdx.x + k];
    if (base + threadIdx.x < n) out[base + threadIdx.x] = sum;
}
const float *loadTaps(const std::array<float, kTaps> &taps) {
    CHECK(cudaMemcpyToSymbol(lowPass, taps.data(), sizeof(taps)));
#ifdef FIXED
    void *address;
    CHECK(cudaGetSymbolAddress(&address, lowPass));
    return static_cast<const float *>(address);
#else
    return lowPass;
#endif
}
}  // namespace dsp

int main() {
    const int n = 1024;
    DeviceBuffer<float> in(std::vector<float>(n, 2.0f)), out(n);
    const float *taps = dsp::loadTaps({1, 2, 3, 2, 1});
    dsp::fir<<<n / dsp::kBlock, dsp::kBlock>>>(in.get(), taps, out.get(), n);  // <- here
    for (float y : out.download()) VERIFY(y == 18.0f);
}
