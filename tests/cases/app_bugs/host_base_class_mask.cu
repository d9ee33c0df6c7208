// A functor's base class allocates its mask with new[], and the derived functor is passed to a kernel.
// expect: host-pointer
#include <algorithm>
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

struct Masked {
    unsigned char *mask = nullptr;
    void allocate(int n) {
#ifdef FIXED
        CHECK(cudaMallocManaged(&mask, n));
#else
        mask = new unsigned char[n];
#endif
        std::fill_n(mask, n, 1);
    }
    void release() {
#ifdef FIXED
        CHECK(cudaFree(mask));
#else
        delete[] mask;
#endif
    }
    __device__ bool active(int i) const { return mask[i] != 0; }
};
struct Brighten : Masked {
    float gain = 3.0f;
    __device__ float operator()(int i, float v) const { return active(i) ? gain * v : v; }
};

template <class Op> __global__ void mapPixels(float *pixels, int n, Op op) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) pixels[i] = op(i, pixels[i]);
}
template <class Op> void apply(DeviceBuffer<float> &image, const Op &op) {
    mapPixels<<<8, 128>>>(image.get(), int(image.size()), op);  // <- here
    CHECK(cudaDeviceSynchronize());
}

int main() {
    const int n = 5000;
    DeviceBuffer<float> image(std::vector<float>(n, 2.0f));
    Brighten filter;
    filter.allocate(n);
    filter.mask[7] = 0;
    apply(image, filter);
    auto out = image.download();
    for (int i = 0; i < n; i++) VERIFY(out[i] == (i == 7 ? 2.0f : 6.0f));
    filter.release();
}
