// A search tree is uploaded with its host links, which a kernel rebases before another kernel follows them.
// expect: clean
#include <cstdint>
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

struct Node { int key, value; Node *left, *right; };

Node *build(std::vector<Node> &pool, int low, int high) {
    if (low >= high) return nullptr;
    int middle = (low + high) / 2;
    pool[middle] = {middle, 3 * middle + 1, build(pool, low, middle), build(pool, middle + 1, high)};
    return &pool[middle];
}

__device__ Node *rebase(Node *link, const Node *from, Node *to) {
    if (!link) return nullptr;
    return to + (reinterpret_cast<uintptr_t>(link) - reinterpret_cast<uintptr_t>(from)) / sizeof(Node);
}
__global__ void relocate(Node *nodes, const Node *hostBase, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        nodes[i].left = rebase(nodes[i].left, hostBase, nodes);
        nodes[i].right = rebase(nodes[i].right, hostBase, nodes);
    }
}
__global__ void lookUp(const Node *root, int *values) {
    int key = threadIdx.x;
    const Node *node = root;
    while (node && node->key != key) node = key < node->key ? node->left : node->right;
    values[key] = node ? node->value : -1;
}

int main() {
    const int n = 63;
    std::vector<Node> pool(n);
    Node *root = build(pool, 0, n);
    DeviceBuffer<Node> nodes(pool);
    DeviceBuffer<int> values(n);
    relocate<<<1, 32>>>(nodes.get(), pool.data(), n);
    lookUp<<<1, n>>>(nodes.get() + (root - pool.data()), values.get());
    CHECK(cudaGetLastError());
    auto out = values.download();
    for (int i = 0; i < n; i++) VERIFY(out[i] == 3 * i + 1);
}
