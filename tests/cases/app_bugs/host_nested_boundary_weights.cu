// The boundary weights, two structs deep in a by-value argument, still point into a std::vector.
// expect: host-pointer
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

namespace heat {
struct Boundary { int kind; const float *weights; };
struct Mesh { int nx, ny; float *cells; Boundary edge; };
struct Problem { float dt; Mesh mesh; };

__device__ float inflow(const Boundary &edge, int x) { return edge.weights[x]; }
__global__ void applyInflow(Problem p) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < p.mesh.nx && y < p.mesh.ny) p.mesh.cells[y * p.mesh.nx + x] += p.dt * inflow(p.mesh.edge, x);
}
void step(const Problem &p) {
    dim3 block(16, 16), grid((p.mesh.nx + 15) / 16, (p.mesh.ny + 15) / 16);
    applyInflow<<<grid, block>>>(p);  // <- here
    CHECK(cudaGetLastError());
}
}  // namespace heat

int main() {
    const int nx = 60, ny = 40;
    std::vector<float> weights(nx, 4.0f);
    DeviceBuffer<float> cells(std::vector<float>(nx * ny, 1.0f));
#ifdef FIXED
    DeviceBuffer<float> deviceWeights(weights);
    heat::Boundary edge{1, deviceWeights.get()};
#else
    heat::Boundary edge{1, weights.data()};
#endif
    for (int t = 0; t < 3; t++) heat::step({0.5f, {nx, ny, cells.get(), edge}});
    for (float cell : cells.download()) VERIFY(cell == 7.0f);
}
