// Graphs that copy host memory. In a mode whose name begins with `dead`, the memory is gone when the graph is replayed.
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "checked.cuh"

constexpr int n = 16;
cudaStream_t stream;
int* device;

cudaGraph_t copying(void* to, const void* from) {
  return captured(stream, [&] { CHECK(cudaMemcpyAsync(to, from, n * sizeof(int), cudaMemcpyDefault, stream)); });
}

cudaGraphExec_t uploading(const int* from) { return instantiated(copying(device, from)); }

void replay(cudaGraphExec_t graph) {
  CHECK(cudaGraphLaunch(graph, stream));  // replayed
  CHECK(cudaStreamSynchronize(stream));
}

__attribute__((noinline)) cudaGraphExec_t uploading_a_local() {
  const int gains[n] = {1, 2, 3};
  return uploading(gains);
}

// The dead frame then lies inside a live one.
__attribute__((noinline)) void replay_from_deeper(cudaGraphExec_t graph) {
  volatile char room[4096];
  room[0] = 0;
  replay(graph);
  REQUIRE(room[0] == 0);
}

void dead_block_whose_address_is_reused() {
  int* gains = static_cast<int*>(std::calloc(n, sizeof(int)));
  const cudaGraphExec_t graph = uploading(gains);
  replay(graph);
  std::free(gains);  // freed
  void* volatile other = std::malloc(n * sizeof(int));
  replay(graph);
  std::free(other);
}

void dead_after_growing() {
  std::vector<int> gains(n);
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, device, gains.data(), n * 4, cudaMemcpyHostToDevice));
  gains.resize(4 * n);
  replay(instantiated(graph));
}

void dead_scope() {
  cudaGraphExec_t graph = nullptr;
  {
    const int gains[n] = {1, 2, 3};
    graph = uploading(gains);
  }
  replay(graph);
}

void dead_pinned_buffer() {
  int *staging = nullptr, *other = nullptr;
  CHECK(cudaMallocHost(&staging, n * sizeof(int)));
  const cudaGraphExec_t graph = uploading(staging);
  CHECK(cudaFreeHost(staging));
  CHECK(cudaMallocHost(&other, n * sizeof(int)));
  replay(graph);
}

void living_memory() {
  static const int constants[n] = {1};
  int local[n] = {};
  std::vector<int> block(n);
  for (const cudaGraph_t graph : {copying(device, constants), copying(local, device), copying(device, block.data())}) {
    const cudaGraphExec_t executable = instantiated(graph);
    replay(executable);
    replay_from_deeper(executable);
    std::thread(replay, executable).join();
  }
}

void updated_in_time() {
  std::vector<int> gains(n);
  const cudaGraphExec_t graph = uploading(gains.data());
  for (int step = 0; step < 3; ++step) {
    gains = std::vector<int>(n, step);
    cudaGraphExecUpdateResultInfo info{};
    CHECK(cudaGraphExecUpdate(graph, copying(device, gains.data()), &info));
    replay(graph);
  }
}

// The variable has one address in every call.
__attribute__((noinline)) void step_with_a_local(int step) {
  const int gains[n] = {step};
  static const cudaGraphExec_t graph = uploading(gains);
  replay(graph);
}

int main(int, char** argv) {
  const std::map<std::string, void (*)()> modes = {
      {"dead_block_whose_address_is_reused", dead_block_whose_address_is_reused},
      {"dead_after_growing", dead_after_growing},
      {"dead_frame", [] { replay(uploading_a_local()); }},
      {"dead_frame_inside_another", [] { replay_from_deeper(uploading_a_local()); }},
      {"dead_scope", dead_scope},
      {"dead_pinned_buffer", dead_pinned_buffer},
      {"living_memory", living_memory},
      {"updated_in_time", updated_in_time},
      {"same_frame_again",
       [] {
         for (volatile int step = 0; step < 3; step = step + 1) step_with_a_local(step);
       }},
  };
  stream = new_stream();
  device = zeroed<int>(n);
  modes.at(argv[1])();
}
