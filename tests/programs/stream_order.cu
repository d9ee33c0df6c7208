// Work on several streams. A mode whose name begins with `races` lacks one wait, and a comment with its name marks the
// call to blame. The other modes are correct.
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "checked.cuh"

constexpr int side = 64, n = side * side, threads = 128, blocks = n / threads;
constexpr size_t size = n * sizeof(float);

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void fill(float* out, float value, int count) {
  for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) out[i] = value;
}

__global__ void twice(float* out, const float* in, int count) {
  if (const int i = thread_index(); i < count) out[i] = 2 * in[i];
}

__global__ void relax(float* out, const float* in, bool on_rim) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const bool is_rim = x == 0 || y == 0 || x == side - 1 || y == side - 1;
  if (is_rim != on_rim) return;
  const int i = y * side + x;
  out[i] = is_rim ? in[i] : (in[i - 1] + in[i + 1] + in[i - side] + in[i + side]) / 4;
}

__global__ void count_bins(int* bins, const float* in, int count) {
  if (const int i = thread_index(); i < count) atomicAdd(&bins[static_cast<int>(in[i]) & 15], 1);
}

struct Arrays {
  float *out, *in;
};
__global__ void twice_through(const Arrays* arrays) { arrays->out[thread_index()] = 2 * arrays->in[thread_index()]; }

__constant__ float gain;
__global__ void amplify(float* values) { values[thread_index()] *= gain; }

__global__ void produce(float* out, int* ready) {
  out[threadIdx.x] = 7;
  __threadfence_system();
  __syncthreads();
  if (threadIdx.x == 0) atomicExch(ready, 1);
}

__global__ void consume(float* out, const float* in, int* ready) {
  while (threadIdx.x == 0 && atomicAdd(ready, 0) == 0) continue;
  __syncthreads();
  out[threadIdx.x] = in[threadIdx.x];
}

cudaStream_t one, two;
cudaEvent_t event;
float *a, *b, *c, *pinned;
int* words;
std::vector<float> pageable(n, 1);
const dim3 plane(side / 16, side / 16), tile(16, 16);

void order(cudaStream_t first, cudaStream_t second) {
  CHECK(cudaEventRecord(event, first));
  CHECK(cudaStreamWaitEvent(second, event));
}

void races_without_a_stream() {
  float* fresh = nullptr;
  CHECK(cudaMalloc(&fresh, size));
  for (int frame = 0; frame < 3; ++frame) {
    fill<<<4, threads, 0, one>>>(fresh, 1, n);
    twice<<<blocks, threads>>>(b, fresh, n);  // races_without_a_stream
    CHECK(cudaMemcpyAsync(pinned, b, size, cudaMemcpyDeviceToHost, one));
    CHECK(cudaStreamSynchronize(one));
  }
}

void races_by_waiting_before_the_record() {
  fill<<<4, threads, 0, one>>>(a, 1, n);
  CHECK(cudaStreamWaitEvent(two, event));
  CHECK(cudaEventRecord(event, one));
  twice<<<1, 32, 0, two>>>(b, a + 1000, 32);  // races_by_waiting_before_the_record
}

void races_with_an_interior() {
  relax<<<plane, tile, 0, one>>>(b, a, false);
  CHECK(cudaMemcpyAsync(pinned, b + 20 * side, side * 4, cudaMemcpyDeviceToHost, two));  // races_with_an_interior
}

void double_buffer(bool waits_for_reader) {
  for (int chunk = 0; chunk < 4; ++chunk) {
    if (waits_for_reader) order(two, one);
    float* slot = a + chunk % 2 * 1024;
    CHECK(cudaMemcpyAsync(slot, pinned + chunk * 1024, 4096, cudaMemcpyHostToDevice, one));  // races_in_a_ring
    order(one, two);
    twice<<<8, threads, 0, two>>>(b + chunk * 1024, slot, 1024);
  }
}

void races_after_an_upload() {
  CHECK(cudaMemcpy(a, pageable.data(), size, cudaMemcpyHostToDevice));
  twice<<<blocks, threads, 0, one>>>(b, a, n);  // races_after_an_upload
}

void races_after_a_memset() {
  CHECK(cudaMemset(words, 0, 16 * sizeof(int)));
  count_bins<<<blocks, threads, 0, one>>>(words, a, n);  // races_after_a_memset
}

void races_for_a_constant() {
  CHECK(cudaMemcpyToSymbolAsync(gain, pinned, sizeof(float), 0, cudaMemcpyHostToDevice, one));
  amplify<<<blocks, threads, 0, one>>>(a);
  CHECK(cudaMemcpyToSymbolAsync(gain, pinned + 1, 4, 0, cudaMemcpyHostToDevice, two));  // races_for_a_constant
  amplify<<<blocks, threads, 0, two>>>(b);
}

void races_through_a_loaded_pointer() {
  const Arrays arrays{b, a};
  CHECK(cudaMemcpy(c, &arrays, sizeof arrays, cudaMemcpyHostToDevice));
  CHECK(cudaDeviceSynchronize());
  twice_through<<<blocks, threads, 0, one>>>(reinterpret_cast<Arrays*>(c));
  fill<<<4, threads, 0, two>>>(a, 1, n);  // races_through_a_loaded_pointer
}

void pooled(bool waits_for_allocation, bool waits_for_use) {
  float* scratch = nullptr;
  CHECK(cudaMallocAsync(&scratch, size, one));
  if (waits_for_allocation) order(one, two);
  fill<<<4, threads, 0, two>>>(scratch, 1, n);  // races_with_an_allocation
  if (waits_for_use) order(two, one);
  CHECK(cudaFreeAsync(scratch, one));  // races_with_a_free
}

void races_with_a_graph() {
  const cudaGraphExec_t graph = instantiated(captured(one, [] { twice<<<blocks, threads, 0, one>>>(b, a, n); }));
  CHECK(cudaMemcpyAsync(a, pinned, size, cudaMemcpyHostToDevice, two));
  CHECK(cudaGraphLaunch(graph, one));  // races_with_a_graph
}

void forked_capture(bool waits) {
  const cudaGraph_t graph = captured(one, [waits] {
    order(one, two);
    fill<<<4, threads, 0, one>>>(a, 1, n);
    if (waits) order(one, two);
    twice<<<blocks, threads, 0, two>>>(b, a, n);  // races_inside_a_graph
    order(two, one);
  });
  CHECK(cudaGraphLaunch(instantiated(graph), one));
}

void pipeline_of_chunks() {
  constexpr int chunk = n / 8;
  for (int i = 0; i < 8; ++i) {
    const cudaStream_t stream = i % 2 == 0 ? one : two;
    CHECK(cudaMemcpyAsync(a + i * chunk, pinned + i * chunk, chunk * 4, cudaMemcpyHostToDevice, stream));
    twice<<<chunk / threads + 1, threads, 0, stream>>>(b + i * chunk, a + i * chunk, chunk);
    CHECK(cudaMemcpyAsync(pinned + i * chunk, b + i * chunk, chunk * 4, cudaMemcpyDeviceToHost, stream));
  }
}

void rim_beside_interior() {
  for (int step = 0; step < 4; ++step, std::swap(a, b)) {
    relax<<<plane, tile, 0, one>>>(b, a, true);
    relax<<<plane, tile, 0, two>>>(b, a, false);
    order(one, two);
    order(two, one);
  }
}

void atomics_from_two_streams() {
  count_bins<<<blocks, threads, 0, one>>>(words, a, n);
  count_bins<<<blocks, threads, 0, two>>>(words, b, n);
}

void flag_between_kernels() {
  produce<<<1, threads, 0, one>>>(a, words);
  consume<<<1, threads, 0, two>>>(b, a, words);
}

void flag_for_the_host() {
  int* ready = reinterpret_cast<int*>(pinned);
  produce<<<1, threads, 0, one>>>(a, ready);
  while (*static_cast<volatile int*>(ready) == 0) cudaStreamQuery(nullptr);
  twice<<<1, threads, 0, two>>>(b, a, threads);
}

void blocking_streams() {
  cudaStream_t blocking = nullptr;
  CHECK(cudaStreamCreate(&blocking));
  CHECK(cudaMemcpy(a, pageable.data(), size, cudaMemcpyHostToDevice));
  twice<<<blocks, threads, 0, blocking>>>(b, a, n);
  twice<<<blocks, threads>>>(c, b, n);
  twice<<<blocks, threads, 0, cudaStreamPerThread>>>(a, c, n);
}

void polled_event() {
  fill<<<4, threads, 0, one>>>(a, 1, n);
  CHECK(cudaEventRecord(event, one));
  while (cudaEventQuery(event) == cudaErrorNotReady) continue;
  twice<<<blocks, threads, 0, two>>>(b, a, n);
}

int main(int, char** argv) {
  const std::map<std::string, void (*)()> modes = {
      {"races_without_a_stream", races_without_a_stream},
      {"races_by_waiting_before_the_record", races_by_waiting_before_the_record},
      {"races_with_an_interior", races_with_an_interior},
      {"races_in_a_ring", [] { double_buffer(false); }},
      {"races_after_an_upload", races_after_an_upload},
      {"races_after_a_memset", races_after_a_memset},
      {"races_for_a_constant", races_for_a_constant},
      {"races_through_a_loaded_pointer", races_through_a_loaded_pointer},
      {"races_with_an_allocation", [] { pooled(false, true); }},
      {"races_with_a_free", [] { pooled(true, false); }},
      {"races_with_a_graph", races_with_a_graph},
      {"races_inside_a_graph", [] { forked_capture(false); }},
      {"forked_capture", [] { forked_capture(true); }},
      {"ring", [] { double_buffer(true); }},
      {"pool", [] { pooled(true, true); }},
      {"pipeline_of_chunks", pipeline_of_chunks},
      {"rim_beside_interior", rim_beside_interior},
      {"atomics_from_two_streams", atomics_from_two_streams},
      {"flag_between_kernels", flag_between_kernels},
      {"flag_for_the_host", flag_for_the_host},
      {"blocking_streams", blocking_streams},
      {"polled_event", polled_event},
  };
  one = new_stream(), two = new_stream();
  a = zeroed<float>(n), b = zeroed<float>(n), c = zeroed<float>(n), words = zeroed<int>(16);
  CHECK(cudaEventCreate(&event));
  CHECK(cudaMallocHost(&pinned, size));
  std::memset(pinned, 0, size);
  modes.at(argv[1])();
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
}
