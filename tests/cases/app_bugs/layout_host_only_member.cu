// A by-value options struct has a member in the host pass only, so the two sides disagree on its size and offsets.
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

namespace audio {
struct Options {
#if !defined(__CUDA_ARCH__) || defined(FIXED)
    long long revision = 0;
#endif
    float gain = 1.0f;
    float limit = 1.0f;
};
__device__ float clip(float v, float limit) { return fminf(fmaxf(v, -limit), limit); }
__global__ void amplify(float *samples, int n, Options options) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) samples[i] = clip(samples[i] * options.gain, options.limit);
}

class Amplifier {
  public:
    void configure(float gain, float limit) {
        options_.gain = gain;
        options_.limit = limit;
    }
    void process(DeviceBuffer<float> &track) const {
        int n = int(track.size());
        amplify<<<(n + 255) / 256, 256>>>(track.get(), n, options_);  // <- here
        CHECK(cudaGetLastError());
    }

  private:
    Options options_;
};
}  // namespace audio

int main() {
    DeviceBuffer<float> track(std::vector<float>(4800, 0.25f));
    audio::Amplifier amplifier;
    amplifier.configure(3.0f, 2.0f);
    amplifier.process(track);
    for (float sample : track.download()) VERIFY(sample == 0.75f);
}
