// A base-class method uploads sizeof(*this), so the derived material's own fields never reach the device.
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

namespace render {
struct Material {
    float albedo[3];
    float roughness;
    void uploadTo(void *device) const {
        CHECK(cudaMemcpy(device, this, sizeof(*this), cudaMemcpyHostToDevice));  // <- here
    }
};
struct Emissive : Material {
    float glow[3];
    float power;
#ifdef FIXED
    void uploadTo(void *device) const { CHECK(cudaMemcpy(device, this, sizeof(*this), cudaMemcpyHostToDevice)); }
#endif
};
__global__ void shade(const Emissive *material, float *image, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    image[y * width + x] = material->albedo[0] + material->power * material->glow[0];
}
}  // namespace render

int main() {
    const int side = 32;
    render::Emissive lamp{{{0.5f, 0.5f, 0.5f}, 0.1f}, {1.0f, 1.0f, 0.0f}, 8.0f};
    DeviceBuffer<render::Emissive> material(1);
    DeviceBuffer<float> image(side * side);
    lamp.uploadTo(material.get());
    render::shade<<<dim3(side / 8, side / 8), dim3(8, 8)>>>(material.get(), image.get(), side);
    CHECK(cudaGetLastError());
    for (float pixel : image.download()) VERIFY(pixel == 8.5f);
}
