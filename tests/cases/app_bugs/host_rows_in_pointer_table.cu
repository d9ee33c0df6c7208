// A jagged matrix is uploaded as its table of row pointers, while the rows themselves stay on the host.
// expect: host-pointer
#include <list>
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

template <class T> __global__ void rowSums(const T *const *rows, const int *lengths, T *sums) {
    const T *row = rows[blockIdx.x];
    T partial = 0;
    for (int c = threadIdx.x; c < lengths[blockIdx.x]; c += blockDim.x) partial += row[c];
    atomicAdd(&sums[blockIdx.x], partial);
}

template <class T> std::vector<T> sumRows(const std::vector<std::vector<T>> &matrix) {
    std::list<DeviceBuffer<T>> storage;
    std::vector<const T *> table;
    std::vector<int> lengths;
    for (const auto &row : matrix) {
#ifdef FIXED
        table.push_back(storage.emplace_back(row).get());
#else
        table.push_back(row.data());
#endif
        lengths.push_back(int(row.size()));
    }
    DeviceBuffer<const T *> rows(table);
    DeviceBuffer<int> deviceLengths(lengths);
    DeviceBuffer<T> sums{std::vector<T>(matrix.size())};
    rowSums<<<matrix.size(), 64>>>(rows.get(), deviceLengths.get(), sums.get());  // <- here
    CHECK(cudaDeviceSynchronize());
    return sums.download();
}

int main() {
    std::vector<std::vector<int>> matrix;
    for (int r = 0; r < 12; r++) matrix.emplace_back(50 + 10 * r, 2);
    auto sums = sumRows(matrix);
    for (int r = 0; r < 12; r++) VERIFY(sums[r] == 100 + 20 * r);
}
