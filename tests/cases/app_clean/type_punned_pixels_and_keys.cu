// Pixels are read as words and float arrays as vectors, and only the index half of a packed 64-bit key is fetched.
// expect: clean
#include <cstdint>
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

struct alignas(4) Pixel { uint8_t r, g, b, a; };
struct alignas(16) Weights { float red, green, blue, offset; };

__global__ void luminance(const Pixel *pixels, const Weights *weights, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    uint32_t word;
    memcpy(&word, __builtin_assume_aligned(pixels + i, 4), sizeof(word));
    float4 w;
    memcpy(&w, __builtin_assume_aligned(weights, 16), sizeof(w));
    out[i] = w.x * (word & 255) + w.y * (word >> 8 & 255) + w.z * (word >> 16 & 255) + w.w;
}
__device__ unsigned long long pack(float value, unsigned index) {
    return static_cast<unsigned long long>(__float_as_uint(value)) << 32 | index;
}
__global__ void argMax(const float2 *pairs, int count, unsigned long long *best) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        atomicMax(best, max(pack(pairs[i].x, 2 * i), pack(pairs[i].y, 2 * i + 1)));
}

int main() {
    const int n = 1000;
    std::vector<uint8_t> file(4 * n, 10);
    file[4 * 617 + 1] = 200;
    const float coefficients[4] = {0.25f, 0.5f, 0.25f, 1.0f};
    DeviceBuffer<Pixel> pixels(n);
    DeviceBuffer<Weights> weights(1);
    DeviceBuffer<float> luma(n);
    DeviceBuffer<unsigned long long> best(1);
    CHECK(cudaMemcpy(pixels.get(), file.data(), file.size(), cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(weights.get(), coefficients, sizeof(coefficients), cudaMemcpyHostToDevice));
    CHECK(cudaMemset(best.get(), 0, sizeof(unsigned long long)));
    luminance<<<(n + 127) / 128, 128>>>(pixels.get(), weights.get(), luma.get(), n);
    argMax<<<2, 128>>>(reinterpret_cast<const float2 *>(luma.get()), n / 2, best.get());
    CHECK(cudaGetLastError());
    uint32_t index = 0;
    CHECK(cudaMemcpy(&index, best.get(), sizeof(index), cudaMemcpyDeviceToHost));
    VERIFY(index == 617);
    VERIFY(luma.download()[index] == 106.0f);
}
