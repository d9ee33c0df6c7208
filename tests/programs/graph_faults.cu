// Graphs of many kernels, of which one fails, and what a program can see of a graph. Picked by name.
#include <cassert>
#include <map>
#include <string>
#include <vector>

#include "checked.cuh"

__global__ void insist(const int* word) { assert(*word == 0); }
__global__ void add(int* word, int amount) { atomicAdd(word, amount); }
__global__ void await(volatile int* flag) {
  while (*flag == 0) continue;
}

namespace {

int *good, *bad;  // `bad` is good too, until `spoil`
cudaStream_t stream;

void pad(cudaStream_t on) {
  for (int i = 0; i < 5; ++i) insist<<<1, 1, 0, on>>>(good);
}

// The markers of earlier launches must not speak for the last.
void spoil(cudaGraphExec_t executable) {
  for (int i = 0; i < 3; ++i) CHECK(cudaGraphLaunch(executable, stream));
  add<<<1, 1, 0, stream>>>(bad, 1);
  for (int i = 0; i < 3; ++i) cudaGraphLaunch(executable, stream);
  cudaStreamSynchronize(stream);
}

cudaGraph_t chain(bool pads_before, bool pads_after, const int* word) {
  return captured(stream, [=] {
    if (pads_before) pad(stream);
    insist<<<1, 1, 0, stream>>>(word);  // in a chain
    if (pads_after) pad(stream);
  });
}

void order(cudaStream_t first, cudaStream_t second) {
  cudaEvent_t event = nullptr;
  CHECK(cudaEventCreate(&event));
  CHECK(cudaEventRecord(event, first));
  CHECK(cudaStreamWaitEvent(second, event));
}

template <class Last>
cudaGraph_t diamond(Last last) {
  const cudaStream_t side = new_stream();
  return captured(stream, [&] {
    pad(stream);
    order(stream, side);
    pad(side);
    pad(stream);
    order(side, stream);
    pad(stream);
    last();
    pad(stream);
  });
}

void behind_branches() {
  spoil(instantiated(diamond([] { insist<<<1, 1, 0, stream>>>(bad); })));  // behind branches
}

void updated() {
  const cudaGraphExec_t executable = instantiated(chain(true, true, good));
  cudaGraphExecUpdateResultInfo info{};
  CHECK(cudaGraphExecUpdate(executable, chain(true, true, bad), &info));
  spoil(executable);
}

std::vector<cudaGraphNode_t> nodes_of(cudaGraph_t graph) {
  size_t count = 0;
  CHECK(cudaGraphGetNodes(graph, nullptr, &count));
  std::vector<cudaGraphNode_t> nodes(count);
  CHECK(cudaGraphGetNodes(graph, nodes.data(), &count));
  return nodes;
}

// Each node, followed by its dependencies.
std::vector<cudaGraphNode_t> shape_of(cudaGraph_t graph) {
  std::vector<cudaGraphNode_t> shape;
  for (const cudaGraphNode_t node : nodes_of(graph)) {
    cudaGraphNode_t dependencies[2] = {};
    size_t count = 2;
    CHECK(cudaGraphNodeGetDependencies(node, dependencies, nullptr, &count));
    shape.insert(shape.end(), {node, dependencies[0], dependencies[1]});
  }
  return shape;
}

int total_after(cudaGraphExec_t executable) {
  int total = 0;
  CHECK(cudaGraphLaunch(executable, stream));
  CHECK(cudaMemcpyAsync(&total, bad, sizeof total, cudaMemcpyDeviceToHost, stream));
  CHECK(cudaStreamSynchronize(stream));
  return total;
}

void unchanged() {
  const auto adding = [](int amount) { return diamond([amount] { add<<<1, 1, 0, stream>>>(bad, amount); }); };
  const cudaGraph_t graph = adding(1), other = adding(10);
  const std::vector<cudaGraphNode_t> shape = shape_of(graph), other_shape = shape_of(other);
  const cudaGraphExec_t executable = instantiated(graph);
  REQUIRE(total_after(executable) == 1);

  cudaGraphExecUpdateResultInfo info{};
  CHECK(cudaGraphExecUpdate(executable, other, &info));
  REQUIRE(total_after(executable) == 11);
  CHECK(cudaGraphExecUpdate(executable, graph, &info));
  REQUIRE(total_after(executable) == 12);
  REQUIRE(shape_of(graph) == shape && shape_of(other) == other_shape);

  constexpr size_t adder = 20;
  CHECK(cudaGraphNodeSetEnabled(executable, nodes_of(graph)[adder], 0));
  REQUIRE(total_after(executable) == 12);

  const cudaGraph_t retyped = diamond([] { cudaMemsetAsync(bad, 0, sizeof *bad, stream); });
  REQUIRE(cudaGraphExecUpdate(executable, retyped, &info) == cudaErrorGraphExecUpdateFailure);
  REQUIRE(info.result == cudaGraphExecUpdateErrorNodeTypeChanged && info.errorNode == nodes_of(retyped)[adder]);
  REQUIRE(cudaGraphExecUpdate(executable, diamond([] {}), &info) == cudaErrorGraphExecUpdateFailure);
  REQUIRE(info.result == cudaGraphExecUpdateErrorTopologyChanged && info.errorNode == nullptr);
  REQUIRE(cudaGetLastError() == cudaErrorGraphExecUpdateFailure);
}

// The driver lets no edge or node be taken out of such a graph.
void allocates() {
  const cudaGraph_t graph = captured(stream, [] {
    int* scratch = nullptr;
    CHECK(cudaMallocAsync(&scratch, sizeof *scratch, stream));
    for (int i = 0; i < 3; ++i) add<<<1, 1, 0, stream>>>(bad, 1);
    CHECK(cudaFreeAsync(scratch, stream));
  });
  const std::vector<cudaGraphNode_t> shape = shape_of(graph);
  REQUIRE(total_after(instantiated(graph)) == 3 && shape_of(graph) == shape);
}

void for_the_device() {
  const cudaGraph_t graph = captured(stream, [] {
    for (int i = 0; i < 3; ++i) add<<<1, 1, 0, stream>>>(bad, 1);
  });
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph, cudaGraphInstantiateFlagDeviceLaunch));
  REQUIRE(total_after(executable) == 3);
}

// Loading a module would wait for the kernel, and so would a launch that found its queue full.
void beside_a_waiting_kernel() {
  int* flag = nullptr;
  CHECK(cudaMallocHost(&flag, sizeof *flag));
  add<<<1, 1, 0, stream>>>(bad, 0);
  for (int round = 1; round <= 2; ++round) {
    *flag = 0;
    await<<<1, 1, 0, stream>>>(flag);
    const cudaGraph_t graph = captured(stream, [] {
      for (int i = 0; i < 1500; ++i) add<<<1, 1, 0, stream>>>(bad, 1);
    });
    const cudaGraphExec_t executable = instantiated(graph);
    CHECK(cudaGraphLaunch(executable, stream));
    *static_cast<volatile int*>(flag) = 1;
    CHECK(cudaStreamSynchronize(stream));
    // The device is idle for this one, so the second round's graph has markers.
    REQUIRE(total_after(instantiated(graph)) == round * 3000);
  }
}

}  // namespace

int main(int, char** argv) {
  const std::map<std::string, void (*)()> modes = {
      {"first", [] { spoil(instantiated(chain(false, true, bad))); }},
      {"middle", [] { spoil(instantiated(chain(true, true, bad))); }},
      {"last", [] { spoil(instantiated(chain(true, false, bad))); }},
      {"updated", updated},
      {"behind_branches", behind_branches},
      {"unchanged", unchanged},
      {"allocates", allocates},
      {"for_the_device", for_the_device},
      {"beside_a_waiting_kernel", beside_a_waiting_kernel},
  };
  good = zeroed<int>(1);
  bad = zeroed<int>(1);
  stream = new_stream();
  modes.at(argv[1])();
}
