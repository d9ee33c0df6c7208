// Two subdomains upload only their interiors, get their halos from 8-byte copies and swap buffers every step.
// expect: clean
#include <array>
#include <thread>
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

constexpr int kCells = 256, kSteps = 6;

__global__ void diffuse(const double *in, double *out) {
    int i = 1 + blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = 0.25 * in[i - 1] + 0.5 * in[i] + 0.25 * in[i + 1];
}

struct Subdomain {
    DeviceBuffer<double> a{kCells + 2}, b{kCells + 2};
    double *now = a.get(), *next = b.get();
    void fetchHalos(const Subdomain &other) {
        CHECK(cudaMemcpy(now, other.now + kCells, sizeof(double), cudaMemcpyDeviceToDevice));
        CHECK(cudaMemcpy(now + kCells + 1, other.now + 1, sizeof(double), cudaMemcpyDeviceToDevice));
    }
    void advance() {
        diffuse<<<kCells / 64, 64>>>(now, next);
        CHECK(cudaDeviceSynchronize());
        std::swap(now, next);
    }
};

int main() {
    const int n = 2 * kCells;
    std::vector<double> ring(n), out(n);
    for (int i = 0; i < n; i++) ring[i] = 1 + i % 17;
    std::array<Subdomain, 2> parts;
    for (int p = 0; p < 2; p++)
        CHECK(cudaMemcpy(parts[p].now + 1, &ring[p * kCells], kCells * sizeof(double), cudaMemcpyHostToDevice));
    for (int step = 0; step < kSteps; step++) {
        for (int p = 0; p < 2; p++) parts[p].fetchHalos(parts[1 - p]);
        std::thread([&] { parts[0].advance(); }).join();
        parts[1].advance();
        auto old = ring;
        for (int i = 0; i < n; i++) ring[i] = 0.25 * old[(i + n - 1) % n] + 0.5 * old[i] + 0.25 * old[(i + 1) % n];
    }
    for (int p = 0; p < 2; p++)
        CHECK(cudaMemcpy(&out[p * kCells], parts[p].now + 1, kCells * sizeof(double), cudaMemcpyDeviceToHost));
    VERIFY(out == ring);
}
