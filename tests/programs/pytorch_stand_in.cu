// The parts of PyTorch that cuvet meets, under PyTorch's own names, with kernels to use them. pools.py drives it.
// build: -shared -Xcompiler -fPIC -cudart shared -lineinfo -lnvrtc
#include <nvrtc.h>
#include <pthread.h>

#include <atomic>
#include <cassert>
#include <functional>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

__global__ void fill(float* out) { out[threadIdx.x] = 1; }
__global__ void scatter(float* out, const int* indices) { out[indices[0]] = 1; }
__global__ void insist(int value) { assert(value == 0); }

namespace c10 {
struct TraceEntry {
  int action;
  signed char device;
  size_t address;
  std::shared_ptr<void> context;
  void* stream;
  size_t size;
  std::pair<unsigned long long, unsigned long long> pool;
};

namespace cuda::CUDACachingAllocator::Native {
using Tracker = std::function<void(const TraceEntry&)>;

struct DeviceCachingAllocator {
  void record_trace(int action, char* start, size_t size, std::pair<unsigned long long, unsigned long long> pool) {
    if (tracker) tracker({action, 0, reinterpret_cast<size_t>(start), {}, nullptr, size, pool});
  }
  Tracker tracker;
} device;

struct NativeCachingAllocator {
  virtual void attachAllocatorTraceTracker(Tracker tracker) { device.tracker = tracker; }
} native;
}  // namespace cuda::CUDACachingAllocator::Native

namespace cuda::CUDACachingAllocator {
std::atomic<void*> allocator = &Native::native;
}
}  // namespace c10

namespace at {
struct Tensor {};
}  // namespace at

namespace torch::autograd {
struct Edge {};
using Tensors = std::vector<at::Tensor>;

struct GatherBackward0 {
  void apply() { insist<<<1, 1>>>(1); }
};

struct Engine {
  Tensors execute(const std::vector<Edge>&, const Tensors&, bool, bool, bool, const std::vector<Edge>&);
};

Tensors Engine::execute(const std::vector<Edge>&, const Tensors& inputs, bool, bool, bool throws,
                        const std::vector<Edge>& outputs) {
  if (throws) throw std::runtime_error("no gradient");
  std::thread([] {
    pthread_setname_np(pthread_self(), "pt_autograd_0");
    GatherBackward0().apply();
  }).join();
  return Tensors(inputs.size() + outputs.size());
}
}  // namespace torch::autograd

using c10::cuda::CUDACachingAllocator::Native::device;

// `entry_size` is what the allocator says of its block, which a release with another layout would get wrong.
extern "C" char* make_block(size_t size, size_t entry_size) {
  char* block = nullptr;
  cudaMalloc(&block, size);
  device.record_trace(3, block, entry_size, {});
  return block;
}
extern "C" void make_tensor(char* start, size_t size, unsigned pool) { device.record_trace(0, start, size, {pool, 0}); }
extern "C" void free_tensor(char* start) { device.record_trace(1, start, 0, {}); }

extern "C" void run_fill(float* out, int threads) { fill<<<1, threads>>>(out); }
extern "C" int run_scatter(float* out, const int* indices) {
  scatter<<<1, 1>>>(out, indices);
  return cudaDeviceSynchronize();
}
extern "C" void upload(void* to, const void* from, size_t size) { cudaMemcpy(to, from, size, cudaMemcpyHostToDevice); }

cudaStream_t capturing;
extern "C" void begin_capture() {
  cudaStreamCreate(&capturing);
  cudaStreamBeginCapture(capturing, cudaStreamCaptureModeGlobal);
}
extern "C" void record_scatter(float* out, const int* indices) { scatter<<<1, 1, 0, capturing>>>(out, indices); }
extern "C" int end_capture_and_replay() {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamEndCapture(capturing, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, capturing);
  return cudaDeviceSynchronize();
}

extern "C" int backward(bool throws) try {
  const size_t results = torch::autograd::Engine().execute({}, {{}, {}}, false, false, throws, {{}}).size();
  cudaDeviceSynchronize();
  return static_cast<int>(results);
} catch (const std::runtime_error&) {
  return -1;
}

extern "C" int compile_by_linked_nvrtc(nvrtcProgram program, int count, const char* const* options) {
  return nvrtcCompileProgram(program, count, options);
}
