// Launches from one line until cuvet knows its stack, and then once more with a twist. The arguments name the kind of
// launch and the twist.
// build: -lcuda
#include <cuda.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

__global__ void add(char step, int* total) { atomicAdd(total, step); }

namespace {

constexpr int warm_launches = 400;

struct Arguments {
  char step = 1;
  int* total = nullptr;
} arguments;
void* parameters[] = {&arguments.step, &arguments.total};
unsigned threads = 1;
cudaStream_t stream = nullptr;
CUfunction function = nullptr;

void require(bool holds) {
  if (!holds) std::exit(1);
}

void chevrons() { add<<<1, threads, 0, stream>>>(arguments.step, arguments.total); }  // chevrons

void runtime_ex() {
  const cudaLaunchConfig_t config{1, threads, 0, stream};
  cudaLaunchKernelExC(&config, reinterpret_cast<void*>(add), parameters);  // runtime_ex
}

void driver() { cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, stream, parameters, nullptr); }  // driver

void packed() {
  size_t size = sizeof arguments;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, stream, nullptr, extra);  // packed
}

void driver_ex() {
  const CUlaunchConfig config{1, 1, 1, threads, 1, 1, 0, stream};
  cuLaunchKernelEx(&config, function, parameters, nullptr);  // driver_ex
}

const std::map<std::string, void (*)()> kinds = {{"chevrons", chevrons},
                                                 {"runtime_ex", runtime_ex},
                                                 {"driver", driver},
                                                 {"packed", packed},
                                                 {"driver_ex", driver_ex}};

const std::map<std::string, void (*)()> twists = {
    {"nothing", [] {}},
    {"oversized", [] { threads = 2000; }},
    {"host_pointer", [] { arguments.total = new int; }},
    {"freed", [] { require(cudaFree(arguments.total) == cudaSuccess); }},
    {"captured",
     [] {
       require(cudaStreamCreate(&stream) == cudaSuccess);
       require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
     }},
};

}  // namespace

int main(int, char** argv) {
  require(cudaMalloc(&arguments.total, 4) == cudaSuccess && cudaMemset(arguments.total, 0, 4) == cudaSuccess);
  require(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(add)) == cudaSuccess);
  const auto launch = kinds.at(argv[1]);
  int changes_of_errno = 0;
  for (int i = 0; i <= warm_launches; ++i) {
    if (i == warm_launches) twists.at(argv[2])();
    errno = EDOM;
    launch();
    changes_of_errno += i > 0 && errno != EDOM;  // the first loads the kernel
  }
  cudaGraph_t graph = nullptr;
  if (stream != nullptr) require(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  std::printf("%d\n", changes_of_errno);
}
