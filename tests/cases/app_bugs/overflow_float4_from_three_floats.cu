// A light's position is uploaded as a float4 from a stack array that holds three floats.
// expect: copy-overflow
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

__global__ void distances(const float4 *light, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = fabsf(light->x - i) + fabsf(light->y) + fabsf(light->z);
}

class Scene {
  public:
    Scene() : light_(1) {}
    void setLight(const float *position) {
        CHECK(cudaMemcpy(light_.get(), position, sizeof(float4), cudaMemcpyHostToDevice));  // <- here
    }
    std::vector<float> trace(int n) const {
        DeviceBuffer<float> out(n);
        distances<<<(n + 127) / 128, 128>>>(light_.get(), out.get(), n);
        CHECK(cudaGetLastError());
        return out.download();
    }

  private:
    DeviceBuffer<float4> light_;
};

int main() {
    Scene scene;
    for (int frame = 0; frame < 3; frame++) {
#ifdef FIXED
        std::array<float, 4> position{0.0f, float(frame), 2.0f, 1.0f};
#else
        std::array<float, 3> position{0.0f, float(frame), 2.0f};
#endif
        scene.setLight(position.data());
        auto out = scene.trace(300);
        for (int i = 0; i < 300; i++) VERIFY(out[i] == i + frame + 2.0f);
    }
}
