// Each layer's weights are moved to the device before the layer array is uploaded, but its bias is not.
// expect: host-pointer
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

struct Layer { int width; const float *weights, *bias; };

__global__ void forward(const Layer *layers, int depth, float *activations) {
    float value = activations[threadIdx.x];
    for (int l = 0; l < depth; l++)
        if (threadIdx.x < layers[l].width) value = value * layers[l].weights[threadIdx.x] + layers[l].bias[threadIdx.x];
    activations[threadIdx.x] = value;
}

class Network {
  public:
    void add(const std::vector<float> &weights, const std::vector<float> &bias) {
        Layer layer{int(weights.size()), weights.data(), bias.data()};
        layer.weights = keep(weights);
#ifdef FIXED
        layer.bias = keep(bias);
#endif
        layers_.push_back(layer);
    }
    std::vector<float> infer(const std::vector<float> &input) const {
        DeviceBuffer<Layer> layers(layers_);
        DeviceBuffer<float> activations(input);
        forward<<<1, input.size()>>>(layers.get(), int(layers_.size()), activations.get());  // <- here
        return activations.download();
    }

  private:
    const float *keep(const std::vector<float> &values) {
        storage_.push_back(std::make_unique<DeviceBuffer<float>>(values));
        return storage_.back()->get();
    }
    std::vector<Layer> layers_;
    std::vector<std::unique_ptr<DeviceBuffer<float>>> storage_;
};

int main() {
    std::vector<float> weights(64, 2.0f), bias(64, 1.0f);
    Network network;
    for (int l = 0; l < 3; l++) network.add(weights, bias);
    for (float y : network.infer(std::vector<float>(64, 1.0f))) VERIFY(y == 15.0f);
}
