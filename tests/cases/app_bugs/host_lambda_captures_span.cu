// A device lambda on a worker thread captures a span over the host copy of the permutation.
// expect: host-pointer
// build: --extended-lambda
#include <thread>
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

template <class T> struct Span {
    T *first;
    size_t count;
    __host__ __device__ T &operator[](size_t i) const { return first[i]; }
};
template <class F> __global__ void parallelKernel(int n, F body) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) body(i);
}
template <class F> void parallelFor(cudaStream_t stream, int n, F body) {
    parallelKernel<<<4, 128, 0, stream>>>(n, body);  // <- here
}
void gather(Span<const int> order, const double *in, double *out) {
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    parallelFor(stream, int(order.count), [=] __host__ __device__(int i) { out[i] = in[order[i]]; });
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaStreamDestroy(stream));
}

int main() {
    const int n = 2000;
    std::vector<int> order(n);
    std::vector<double> values(n);
    for (int i = 0; i < n; i++) order[i] = n - 1 - i, values[i] = i;
    DeviceBuffer<int> deviceOrder(order);
    DeviceBuffer<double> in(values), out(n);
#ifdef FIXED
    Span<const int> span{deviceOrder.get(), deviceOrder.size()};
#else
    Span<const int> span{order.data(), order.size()};
#endif
    std::thread([&] { gather(span, in.get(), out.get()); }).join();
    auto result = out.download();
    for (int i = 0; i < n; i++) VERIFY(result[i] == n - 1 - i);
}
