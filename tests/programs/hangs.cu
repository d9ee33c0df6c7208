// Launches that never finish, and two programs that only look as if.
#include <unistd.h>

#include <csignal>
#include <map>
#include <string>

#include "checked.cuh"

__global__ void await(volatile int* flag) {
  if (threadIdx.x == 40) {
    while (*flag == 0) continue;  // spins
  }
  __syncthreads();
  flag[1] = 1;
}

__global__ void walk(const int* next, int* end) {
  int at = 0;
  while (next[at] >= 0) at = next[at];  // loops
  *end = at;
}

int* words;

void spins() {
  await<<<2, 64>>>(words);         // launched
  CHECK(cudaDeviceSynchronize());  // waited
}

void spins_and_is_queried() {
  await<<<1, 64>>>(words);
  while (cudaStreamQuery(nullptr) == cudaErrorNotReady) usleep(1000);  // queried
}

void spins_in_a_graph() {
  const cudaStream_t stream = new_stream();
  int* const set = zeroed<int>(2);
  const cudaGraph_t graph = captured(stream, [&] {
    CHECK(cudaMemsetAsync(set, 1, sizeof *set, stream));
    await<<<1, 64, 0, stream>>>(set);
    await<<<1, 64, 0, stream>>>(words);  // recorded
    await<<<1, 64, 0, stream>>>(set);
  });
  CHECK(cudaGraphLaunch(instantiated(graph), stream));
  CHECK(cudaStreamSynchronize(stream));
}

void loops() {
  walk<<<1, 1>>>(words, words + 1);  // walked
  CHECK(cudaDeviceSynchronize());
}

// The kernel waits for the host, which does not wait for it.
void serves() {
  await<<<1, 64>>>(words);
  std::fputs("ready\n", stderr);
  for (;;) pause();
}

void waits_behind_a_host_function() {
  CHECK(cudaMemset(words, 1, 4));
  CHECK(cudaLaunchHostFunc(
      nullptr, [](void*) { sleep(3); }, nullptr));
  await<<<1, 64>>>(words);
  CHECK(cudaDeviceSynchronize());
}

int main(int, char** argv) {
  const std::map<std::string, void (*)()> modes = {
      {"spins", spins},
      {"spins_with_a_handler",
       [] {
         std::signal(SIGINT, [](int) { _exit(0); });
         spins();
       }},
      {"spins_and_is_queried", spins_and_is_queried},
      {"spins_in_a_graph", spins_in_a_graph},
      {"loops", loops},
      {"serves", serves},
      {"waits_behind_a_host_function", waits_behind_a_host_function},
  };
  words = zeroed<int>(2);
  modes.at(argv[1])();
}
