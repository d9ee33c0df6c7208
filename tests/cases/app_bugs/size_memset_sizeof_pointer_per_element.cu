// The accumulators are cleared with count * sizeof(pointer), a third of what their elements take.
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

struct Force { double x, y, z; };

template <class T> class Accumulator {
  public:
    explicit Accumulator(size_t count) : count_(count) { CHECK(cudaMalloc(&items_, count * sizeof(T))); }
    Accumulator(const Accumulator &) = delete;
    ~Accumulator() { cudaFree(items_); }
    void clear(cudaStream_t stream) {
#ifdef FIXED
        CHECK(cudaMemsetAsync(items_, 0, count_ * sizeof(*items_), stream));
#else
        CHECK(cudaMemsetAsync(items_, 0, count_ * sizeof(items_), stream));  // <- here
#endif
    }
    T *get() { return items_; }

  private:
    T *items_ = nullptr;
    size_t count_;
};

__global__ void addField(Force *forces, Force field, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    forces[i].x += field.x;
    forces[i].y += field.y;
    forces[i].z += field.z;
}

int main() {
    const int n = 768;
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    Accumulator<Force> forces(n);
    for (int step = 0; step < 2; step++) {
        forces.clear(stream);
        addField<<<n / 256, 256, 0, stream>>>(forces.get(), {1, 2, -9}, n);
    }
    CHECK(cudaStreamSynchronize(stream));
    std::vector<Force> out(n);
    CHECK(cudaMemcpy(out.data(), forces.get(), n * sizeof(Force), cudaMemcpyDeviceToHost));
    for (const Force &f : out) VERIFY(f.x == 1 && f.y == 2 && f.z == -9);
    CHECK(cudaStreamDestroy(stream));
}
