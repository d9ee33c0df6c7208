// Queues in one arena start from copies of 8 and 24 bytes, and device-side counts keep kernels inside what was written.
// expect: clean
#include <utility>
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

class Arena {
  public:
    explicit Arena(size_t bytes) : block_(bytes) {}
    template <class T> T *take(size_t count) {
        T *start = reinterpret_cast<T *>(block_.get() + used_);
        used_ += (count * sizeof(T) + 15) / 16 * 16;
        return start;
    }
    void reset() { used_ = 0; }

  private:
    DeviceBuffer<char> block_;
    size_t used_ = 0;
};

struct Queue { int count, level; int items[256]; };

__global__ void expand(const Queue *in, Queue *out) {
    if (threadIdx.x == 0) out->level = in->level + 1;
    for (int i = threadIdx.x; i < in->count; i += blockDim.x) {
        int slot = atomicAdd(&out->count, 2);
        out->items[slot] = 2 * in->items[i];
        out->items[slot + 1] = 2 * in->items[i] + 1;
    }
}
__global__ void sumItems(const Queue *queue, double *sum) {
    if (threadIdx.x < queue->count) atomicAdd(sum, double(queue->items[threadIdx.x]));
}

int main() {
    Arena arena(1 << 16);
    for (int levels : {3, 5}) {
        arena.reset();
        double *sum = arena.take<double>(levels);
        Queue *now = arena.take<Queue>(1), *next = arena.take<Queue>(1);
        Queue seed{4, 0, {4, 5, 6, 7}}, header{};
        CHECK(cudaMemcpy(now, &seed, (2 + seed.count) * sizeof(int), cudaMemcpyHostToDevice));
        CHECK(cudaMemset(sum, 0, sizeof(double)));
        for (int level = 0; level < levels; level++) {
            CHECK(cudaMemset(next, 0, sizeof(int)));
            expand<<<1, 64>>>(now, next);
            std::swap(now, next);
        }
        sumItems<<<1, 256>>>(now, sum);
        CHECK(cudaGetLastError());
        double total = 0;
        CHECK(cudaMemcpy(&header, now, 2 * sizeof(int), cudaMemcpyDeviceToHost));
        CHECK(cudaMemcpy(&total, sum, sizeof(total), cudaMemcpyDeviceToHost));
        const int count = 4 << levels;
        VERIFY(header.count == count && header.level == levels && total == count * (3.0 * count - 1) / 2);
    }
}
