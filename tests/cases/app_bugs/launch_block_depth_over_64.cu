// The block has only 512 threads, but 128 of them lie along z, where the limit is 64.
// expect: launch-limit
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

namespace ocean {
struct Extent { int nx, ny, levels; };

__global__ void addPressure(float *field, Extent e, float perLevel) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < e.nx && y < e.ny && z < e.levels) field[(y * e.nx + x) * e.levels + z] += perLevel * z;
}
unsigned blocksFor(int n, unsigned block) { return (n + block - 1) / block; }
dim3 columnBlock(const Extent &e) {
#ifdef FIXED
    return dim3(2, 2, e.levels < 64 ? e.levels : 64);
#else
    return dim3(2, 2, e.levels);
#endif
}
void hydrostatic(DeviceBuffer<float> &field, const Extent &e) {
    dim3 block = columnBlock(e);
    dim3 grid(blocksFor(e.nx, block.x), blocksFor(e.ny, block.y), blocksFor(e.levels, block.z));
    addPressure<<<grid, block>>>(field.get(), e, 2.0f);  // <- here
    CHECK(cudaDeviceSynchronize());
}
}  // namespace ocean

int main() {
    const ocean::Extent extent{10, 12, 128};
    DeviceBuffer<float> field(std::vector<float>(10 * 12 * 128, 1.0f));
    ocean::hydrostatic(field, extent);
    auto out = field.download();
    for (size_t i = 0; i < out.size(); i++) VERIFY(out[i] == 1.0f + 2.0f * (i % 128));
}
