// Loads a library, launches its kernel as a function and unloads it, several times over, so that handles come back.
// Only the last kernel uses its argument, which is device memory unless the program's own argument is `host`.
// build: -lcuda
#include <cuda.h>

#include <cstdlib>
#include <string>

namespace {

void require(CUresult result) {
  if (result != CUDA_SUCCESS) std::exit(1);
}

void run(const std::string& body, void* pointer) {
  const std::string ptx = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k(.param .u64 p) {\n" +
                          (".reg .b64 %rd<2>;\n" + body) + "ret;\n}\n";
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  require(cuLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  require(cuLibraryGetKernel(&kernel, library, "k"));
  for (int i = 0; i < 2; ++i) {
    CUfunction function = nullptr;
    void* parameters[] = {&pointer};
    require(cuKernelGetFunction(&function, kernel));
    require(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, parameters, nullptr));
  }
  require(cuCtxSynchronize());
  require(cuLibraryUnload(library));
}

}  // namespace

int main(int, char** argv) {
  void *host = std::malloc(8), *device = nullptr;
  if (cudaMalloc(&device, 8) != cudaSuccess) return 1;
  for (int i = 0; i < 8; ++i) run("", host);
  run("ld.param.u64 %rd1, [p];\nst.global.u64 [%rd1], %rd1;\n", std::string(argv[1]) == "host" ? host : device);
}
