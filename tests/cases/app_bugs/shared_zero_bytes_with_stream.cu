// A reduction gets its dynamic shared memory through a helper type, and the launch on a stream passes 0 bytes.
// expect: missing-shared-memory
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

template <class T> struct SharedMemory {
    __device__ operator T *() const {
        extern __shared__ __align__(16) unsigned char bytes[];
        return reinterpret_cast<T *>(bytes);
    }
};
template <class T> __device__ T blockSum(T value) {
    T *partial = SharedMemory<T>();
    partial[threadIdx.x] = value;
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    __syncthreads();
    return partial[0];
}
template <class T> __global__ void sumSquares(const T *x, int n, T *result) {
    T mine = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) mine += x[i] * x[i];
    T sum = blockSum(mine);
    if (threadIdx.x == 0) atomicAdd(result, sum);
}
template <class T> T squaredNorm(const DeviceBuffer<T> &x, cudaStream_t stream) {
    DeviceBuffer<T> result{std::vector<T>(1)};
#ifdef FIXED
    sumSquares<<<8, 256, 256 * sizeof(T), stream>>>(x.get(), int(x.size()), result.get());
#else
    sumSquares<<<8, 256, 0, stream>>>(x.get(), int(x.size()), result.get());  // <- here
#endif
    CHECK(cudaStreamSynchronize(stream));
    return result.download()[0];
}

int main() {
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    DeviceBuffer<double> x(std::vector<double>(10000, 3.0));
    VERIFY(squaredNorm(x, stream) == 90000.0);
    CHECK(cudaStreamDestroy(stream));
}
