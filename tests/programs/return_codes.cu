// Valid and invalid calls, each printed with the code that it returns. A dry run must print what a GPU does.
// build: -lcuda
#include <cuda.h>

#include <cstdio>

#define CALL(...) show(#__VA_ARGS__, static_cast<int>(__VA_ARGS__))
#define LAUNCH(...) show(#__VA_ARGS__, (__VA_ARGS__, static_cast<int>(cudaPeekAtLastError())))

namespace {

void show(const char* call, int result) { std::printf("%s -> %d, last error %d\n", call, result, cudaGetLastError()); }

int host[4096];
int* device;
int* pinned;
cudaStream_t stream;

}  // namespace

__constant__ float weights[5];
__device__ int initial = 42;

__global__ void plain(int* p) { *p = 1; }
__global__ void __launch_bounds__(128) bounded(int* p) { *p = 1; }
__global__ void __cluster_dims__(4, 1, 1) clustered(int* p) { *p = 1; }
__global__ void two_parameters(int* p, int v) { *p = v; }

__global__ void with_shared(int* p) {
  __shared__ int fixed[256];
  fixed[threadIdx.x] = 1;
  __syncthreads();
  *p = fixed[0];
}

__global__ void huge_frame(double* p, int n) {
  double frame[120000];
  for (int i = 0; i < n; ++i) frame[i] = p[i];
  *p = frame[n / 2];
}

__global__ void many_registers(double* p, int steps) {
  double d[48];
#pragma unroll
  for (int k = 0; k < 48; ++k) d[k] = p[k];
  for (int t = 0; t < steps; ++t) {
#pragma unroll
    for (int k = 0; k < 48; ++k) d[k] += 0.25 * (d[k] + d[(k + 1) % 48]);
  }
#pragma unroll
  for (int k = 0; k < 48; ++k) p[k] = d[k];
}

void devices() {
  int value = 0;
  cudaDeviceProp properties;
  CALL(cuDeviceGetCount(&value));
  CALL(cudaSetDevice(0));
  CALL(cudaSetDevice(99));
  CALL(cudaSetDevice(-1));
  CALL(cudaGetDeviceCount(nullptr));
  CALL(cudaGetDeviceProperties(&properties, 0));
  CALL(cudaGetDeviceProperties(&properties, 99));
  CALL(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 99));
  CALL(cudaDeviceGetAttribute(&value, static_cast<cudaDeviceAttr>(9999), 0));
  CALL(cudaDeviceEnablePeerAccess(0, 0));
  CALL(cuDeviceGet(&value, 99));
}

void allocations() {
  int *other = nullptr, *managed = nullptr;
  void* alias = nullptr;
  cudaPointerAttributes attributes;
  CUdeviceptr raw = 0;
  CALL(cudaMalloc(&device, 400));
  CALL(cudaMallocHost(&pinned, 400));
  CALL(cudaMallocManaged(&managed, 400));
  CALL(cudaMalloc(&other, 0));
  CALL(cudaMalloc(&other, size_t{1} << 42));
  CALL(cudaMalloc(nullptr, 4));
  CALL(cuMemAlloc(&raw, 0));
  CALL(cudaFree(nullptr));
  CALL(cudaFree(host));
  CALL(cudaFree(pinned));
  CALL(cudaFree(device + 1));
  CALL(cudaFreeHost(device));
  CALL(cudaFreeHost(host));
  CALL(cudaMemPrefetchAsync(device, 400, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0));
  CALL(cudaFree(managed));
  CALL(cudaFree(managed));
  CALL(cudaHostGetDevicePointer(&alias, host, 0));
  CALL(cudaHostRegister(host, sizeof host, 0));
  CALL(cudaHostRegister(host, sizeof host, 0));
  CALL(cudaHostUnregister(host));
  CALL(cudaHostUnregister(host));
  CALL(cudaPointerGetAttributes(&attributes, host));
  CALL(cudaMallocAsync(&other, 400, 0));
  CALL(cudaFreeAsync(other, 0));
  CALL(cuMemAddressReserve(&raw, 1000, 0, 0, 0));
}

void copies() {
  int *other = nullptr, value = 0;
  void* address = nullptr;
  size_t pitch = 0;
  CALL(cudaMallocPitch(&other, &pitch, 100, 10));
  CALL(cudaMemcpy(device, host, 400, cudaMemcpyHostToDevice));
  CALL(cudaMemcpy(device, host, 404, cudaMemcpyHostToDevice));
  CALL(cudaMemcpy(host, device + 1, 400, cudaMemcpyDeviceToHost));
  CALL(cudaMemcpy(host, device, 400, cudaMemcpyHostToDevice));
  CALL(cudaMemcpy(device, host, 400, cudaMemcpyDeviceToHost));
  CALL(cudaMemcpy(device, host, 400, cudaMemcpyDeviceToDevice));
  CALL(cudaMemcpy(device, other, 400, cudaMemcpyHostToDevice));
  CALL(cudaMemcpy(device, pinned, 400, cudaMemcpyDeviceToDevice));
  CALL(cudaMemcpy(device, host, 400, cudaMemcpyHostToHost));
  CALL(cudaMemcpy(host, pinned, 404, cudaMemcpyDefault));
  CALL(cudaMemcpy(device, host, 400, static_cast<cudaMemcpyKind>(7)));
  CALL(cudaMemcpy(nullptr, host, 400, cudaMemcpyHostToDevice));
  CALL(cudaMemcpy(device, nullptr, 400, cudaMemcpyHostToDevice));
  CALL(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  CALL(cudaMemcpy2D(other, pitch, host, 100, 100, 10, cudaMemcpyHostToDevice));
  CALL(cudaMemcpy2D(other, pitch, host, 100, 100, 11, cudaMemcpyHostToDevice));
  CALL(cudaMemcpy2D(other, pitch, host, 50, 100, 2, cudaMemcpyHostToDevice));
  CALL(cudaMemcpyPeer(device, 0, other, 99, 4));
  CALL(cudaMemset(device, 0, 400));
  CALL(cudaMemset(device, 0, 404));
  CALL(cudaMemset(host, 0, 4));
  CALL(cudaMemset(pinned, 0, 4));
  CALL(cuMemsetD32(reinterpret_cast<CUdeviceptr>(device) + 1, 0, 1));
  CALL(cudaMemcpyToSymbol(weights, host, 20));
  CALL(cudaMemcpyToSymbol(weights, host, 24));
  CALL(cudaMemcpyToSymbol(weights, host, 4, 20));
  CALL(cudaMemcpyToSymbol(weights, host, 4, 0, cudaMemcpyDeviceToHost));
  CALL(cudaMemcpyToSymbol(host, host, 4));
  CALL(cudaGetSymbolAddress(&address, host));
  CALL(cudaMemcpyFromSymbol(&value, initial, sizeof value));
  CALL(value);
}

void launches() {
  void* arguments[] = {&device};
  auto* doubles = reinterpret_cast<double*>(device);
  LAUNCH(plain<<<1, 1024>>>(device));
  LAUNCH(plain<<<1, 1025>>>(device));
  LAUNCH(plain<<<0, 1>>>(device));
  LAUNCH(plain<<<1, 0>>>(device));
  LAUNCH(plain<<<1, dim3(1, 1, 65)>>>(device));
  LAUNCH(plain<<<dim3(1, 65536), 1>>>(device));
  LAUNCH(plain<<<1, 1, 49152>>>(device));
  LAUNCH(plain<<<1, 1, 49153>>>(device));
  LAUNCH(with_shared<<<1, 1, 48128>>>(device));
  LAUNCH(with_shared<<<1, 1, 48129>>>(device));
  LAUNCH(bounded<<<1, 129>>>(device));
  LAUNCH(clustered<<<8, 1>>>(device));
  LAUNCH(clustered<<<10, 1>>>(device));
  LAUNCH(huge_frame<<<1, 1>>>(doubles, 1));
  LAUNCH(many_registers<<<1, 1024>>>(doubles, 1));
  CALL(cudaLaunchKernel(host, 1, 1, arguments));
  CALL(cudaLaunchKernel(plain, 1, 1, nullptr));
  CALL(cudaLaunchCooperativeKernel(plain, 100000, 256, arguments));
  CALL(cudaFuncSetAttribute(plain, cudaFuncAttributeMaxDynamicSharedMemorySize, 300000));
  CALL(cudaFuncSetAttribute(plain, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  LAUNCH(plain<<<1, 1, 100000>>>(device));

  cudaFuncAttributes attributes{};
  int blocks = 0;
  CALL(cudaFuncGetAttributes(&attributes, many_registers));
  CALL(attributes.maxThreadsPerBlock);
  CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, many_registers, 128, 0));
  CALL(blocks);

  CUfunction function = nullptr;
  CUmodule module = nullptr;
  struct {
    int* p;
    int v;
  } packed{device, 1};
  size_t size = 12;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  CALL(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(two_parameters)));
  CALL(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  CALL((size = 16, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra)));
  CALL((size = 8, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra)));
  CALL(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  CALL(cuModuleLoad(&module, "/no/such/file"));
  CALL(cuModuleLoadData(&module, ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k() { ret; }"));
  CALL(cuModuleGetFunction(&function, module, "k"));
  CALL(cuModuleGetFunction(&function, module, "other"));
  CALL(cuModuleUnload(module));
  CALL(cudaDeviceSynchronize());
}

void streams_and_graphs() {
  cudaEvent_t first = nullptr, second = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  float milliseconds = 0;
  CALL(cudaStreamCreateWithFlags(&stream, 77));
  CALL(cudaStreamCreate(&stream));
  CALL(cudaStreamQuery(stream));
  CALL(cudaEventCreate(&first));
  CALL(cudaEventCreateWithFlags(&second, cudaEventDisableTiming));
  CALL(cudaEventQuery(first));
  CALL(cudaEventElapsedTime(&milliseconds, first, first));
  CALL(cudaEventRecord(first, stream));
  CALL(cudaEventRecord(second, stream));
  CALL(cudaEventSynchronize(second));
  CALL(cudaEventElapsedTime(&milliseconds, first, first));
  CALL(cudaEventElapsedTime(&milliseconds, first, second));
  CALL(cudaEventRecord(nullptr, stream));
  CALL(cudaStreamEndCapture(stream, &graph));
  CALL(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
  CALL(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CALL(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  LAUNCH(plain<<<1, 1, 0, stream>>>(device));
  CALL(cudaStreamEndCapture(stream, &graph));
  CALL(cudaGraphInstantiate(&executable, graph, 0));
  CALL(cudaGraphLaunch(executable, stream));
  CALL(cudaGraphLaunch(nullptr, stream));
  CALL(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CALL(cudaStreamSynchronize(stream));
  LAUNCH(plain<<<1, 1, 0, stream>>>(device));
  CALL(cudaStreamEndCapture(stream, &graph));
  CALL(cudaStreamDestroy(stream));
  CALL(cudaStreamDestroy(nullptr));
  CALL(cudaDeviceReset());
  CALL(cudaFree(device));
}

int main() {
  devices();
  allocations();
  copies();
  launches();
  streams_and_graphs();
}
