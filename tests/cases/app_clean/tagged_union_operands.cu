// Operands are tagged unions whose inactive bytes hold host addresses, and only the device-array tag is dereferenced.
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

namespace expr {
enum class Kind { Scalar, DeviceArray, HostArray };
struct Operand {
    Kind kind;
    union {
        const float *array;
        float scalar;
    };
    __device__ float at(int i) const { return kind == Kind::DeviceArray ? array[i] : kind == Kind::Scalar ? scalar : 0.0f; }
};
Operand arrayOf(Kind kind, const float *values) {
    Operand operand{};
    operand.kind = kind;
    operand.array = values;
    return operand;
}
void foldToScalar(Operand &operand) {
    float value = operand.array[0];
    operand.kind = Kind::Scalar;
    operand.scalar = value;
}
// Host arrays count as zero here; the caller adds them on the CPU.
__global__ void add(Operand first, const Operand *rest, int count, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = first.at(i);
    for (int k = 0; k < count; k++) sum += rest[k].at(i);
    out[i] = sum;
}
}  // namespace expr

int main() {
    using namespace expr;
    const int n = 512;
    std::vector<float> host(n, 5.0f);
    DeviceBuffer<float> device(std::vector<float>(n, 2.0f)), out(n);
    Operand onHost = arrayOf(Kind::HostArray, host.data()), folded = onHost;
    foldToScalar(folded);
    DeviceBuffer<Operand> rest(std::vector<Operand>{onHost, folded, arrayOf(Kind::DeviceArray, device.get())});
    add<<<n / 128, 128>>>(onHost, rest.get(), 3, out.get());
    CHECK(cudaGetLastError());
    auto result = out.download();
    for (int i = 0; i < n; i++) VERIFY(result[i] + 2 * host[i] == 17.0f);
}
