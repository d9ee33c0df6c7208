// Only the base class and the first quarter of a table are uploaded; kernels derive the rest before it is read.
// expect: clean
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

struct Settings { float width, height; };
struct Camera : Settings { float aspect, area; };

__global__ void prepare(Camera *camera) {
    camera->aspect = camera->width / camera->height;
    camera->area = camera->width * camera->height;
}
__global__ void repeatPeriod(float *table, int period, int n) {
    for (int i = period + threadIdx.x; i < n; i += blockDim.x) table[i] = table[i % period];
}
template <int Tile> __global__ void project(const Camera *camera, const float *table, float *out, int side) {
    __shared__ float tile[Tile][Tile + 1];
    int x = blockIdx.x * Tile, y = blockIdx.y * Tile;
    tile[threadIdx.y][threadIdx.x] = table[(y + threadIdx.y) * side + x + threadIdx.x];
    __syncthreads();
    out[(x + threadIdx.y) * side + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y] * camera->aspect + camera->area;
}

void setView(Camera *device, const Camera &camera) {
    CHECK(cudaMemcpy(device, static_cast<const Settings *>(&camera), sizeof(Settings), cudaMemcpyHostToDevice));
    prepare<<<1, 1>>>(device);
}

int main() {
    const int side = 32, n = side * side, period = n / 4;
    std::vector<float> pattern(n);
    for (int i = 0; i < n; i++) pattern[i] = i % period;
    DeviceBuffer<Camera> camera(1);
    DeviceBuffer<float> table(n), out(n);
    setView(camera.get(), Camera{{8.0f, 4.0f}, 0.0f, 0.0f});
    CHECK(cudaMemcpy(table.get(), pattern.data(), period * sizeof(float), cudaMemcpyHostToDevice));
    repeatPeriod<<<1, 128>>>(table.get(), period, n);
    project<16><<<dim3(2, 2), dim3(16, 16)>>>(camera.get(), table.get(), out.get(), side);
    CHECK(cudaGetLastError());
    auto image = out.download();
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++) VERIFY(image[x * side + y] == 2.0f * pattern[y * side + x] + 32.0f);
}
