// Only the first offset is cleared and CUB writes the others, using scratch memory that nothing initialises.
// expect: clean
#include <cub/device/device_scan.cuh>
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

namespace sparse {
using Offset = long long;

__global__ void labelEntries(const Offset *offsets, int rows, int *rowOfEntry) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    for (Offset k = offsets[row]; k < offsets[row + 1]; k++) rowOfEntry[k] = row;
}
Offset buildOffsets(const DeviceBuffer<Offset> &lengths, Offset *offsets) {
    int rows = int(lengths.size());
    size_t bytes = 0;
    CHECK(cudaMemset(offsets, 0, sizeof(Offset)));
    CHECK(cub::DeviceScan::InclusiveSum(nullptr, bytes, lengths.get(), offsets + 1, rows));
    DeviceBuffer<char> scratch(bytes);
    CHECK(cub::DeviceScan::InclusiveSum(scratch.get(), bytes, lengths.get(), offsets + 1, rows));
    Offset total = 0;
    CHECK(cudaMemcpy(&total, offsets + rows, sizeof(total), cudaMemcpyDeviceToHost));
    return total;
}
}  // namespace sparse

int main() {
    const int rows = 500;
    std::vector<sparse::Offset> lengths(rows);
    std::vector<int> expected;
    for (int r = 0; r < rows; r++) {
        lengths[r] = 1 + r % 4;
        expected.insert(expected.end(), size_t(lengths[r]), r);
    }
    DeviceBuffer<sparse::Offset> deviceLengths(lengths), offsets(rows + 1);
    DeviceBuffer<int> labels(4 * expected.size());
    VERIFY(sparse::buildOffsets(deviceLengths, offsets.get()) == sparse::Offset(expected.size()));
    sparse::labelEntries<<<(rows + 127) / 128, 128>>>(offsets.get(), rows, labels.get());
    CHECK(cudaGetLastError());
    std::vector<int> out(expected.size());
    CHECK(cudaMemcpy(out.data(), labels.get(), out.size() * sizeof(int), cudaMemcpyDeviceToHost));
    VERIFY(out == expected);
}
