// Structs are uploaded with host pointers, then one strided copy and one memset replace every pointer field.
// expect: clean
#include <cstddef>
#include <list>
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

struct Channel { const float *samples; const float *window; const char *label; int length; };

__global__ void energy(const Channel *channels, float *out) {
    const Channel channel = channels[blockIdx.x];
    float sum = 0;
    for (int i = threadIdx.x; i < channel.length; i += blockDim.x)
        sum += channel.samples[i] * (channel.window ? channel.window[i] : 1.0f);
    atomicAdd(out + blockIdx.x, sum);
}

class DeviceMixer {
  public:
    explicit DeviceMixer(const std::vector<Channel> &host) : channels_(host) {
        std::vector<const float *> moved;
        for (const Channel &c : host)
            moved.push_back(storage_.emplace_back(std::vector<float>(c.samples, c.samples + c.length)).get());
        const size_t word = sizeof(void *);
        CHECK(cudaMemcpy2D(field(offsetof(Channel, samples)), sizeof(Channel), moved.data(), word, word, host.size(),
                           cudaMemcpyHostToDevice));
        CHECK(cudaMemset2D(field(offsetof(Channel, window)), sizeof(Channel), 0, word, host.size()));
    }
    std::vector<float> unwindowedEnergies() const {
        DeviceBuffer<float> out{std::vector<float>(channels_.size())};
        energy<<<channels_.size(), 32>>>(channels_.get(), out.get());
        CHECK(cudaGetLastError());
        return out.download();
    }

  private:
    char *field(size_t offset) { return reinterpret_cast<char *>(channels_.get()) + offset; }
    DeviceBuffer<Channel> channels_;
    std::list<DeviceBuffer<float>> storage_;
};

int main() {
    std::vector<float> samples(200, 2.0f), window(200, 0.5f);
    std::vector<Channel> channels;
    for (int c = 0; c < 4; c++) channels.push_back({samples.data(), window.data(), "microphone", 50 * (c + 1)});
    auto out = DeviceMixer(channels).unwindowedEnergies();
    for (int c = 0; c < 4; c++) VERIFY(out[c] == 100.0f * (c + 1));
}
