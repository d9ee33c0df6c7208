// After growing, a table clears its new tail from the old end but with the whole new size.
// expect: copy-overflow
#include <memory>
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

__global__ void countVisits(unsigned *counts, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) counts[i]++;
}

class VisitTable {
  public:
    explicit VisitTable(size_t n) : counts_(std::make_unique<Counts>(std::vector<unsigned>(n))) {}
    void visit(size_t n) {
        if (n > counts_->size()) grow(n);
        countVisits<<<4, 128>>>(counts_->get(), int(n));
        CHECK(cudaGetLastError());
    }
    std::vector<unsigned> counts() const { return counts_->download(); }

  private:
    using Counts = DeviceBuffer<unsigned>;
    void grow(size_t n) {
        size_t old = counts_->size();
        auto bigger = std::make_unique<Counts>(n);
        CHECK(cudaMemcpy(bigger->get(), counts_->get(), old * sizeof(unsigned), cudaMemcpyDeviceToDevice));
#ifdef FIXED
        CHECK(cudaMemset(bigger->get() + old, 0, (n - old) * sizeof(unsigned)));
#else
        CHECK(cudaMemset(bigger->get() + old, 0, n * sizeof(unsigned)));  // <- here
#endif
        CHECK(cudaDeviceSynchronize());
        counts_ = std::move(bigger);
    }
    std::unique_ptr<Counts> counts_;
};

int main() {
    VisitTable table(600);
    table.visit(600);
    table.visit(1500);
    auto counts = table.counts();
    for (int i = 0; i < 1500; i++) VERIFY(counts[i] == (i < 600 ? 2u : 1u));
}
