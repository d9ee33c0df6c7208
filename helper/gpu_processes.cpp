#include "helper/gpu_processes.hpp"

#include <dlfcn.h>

#include "common/process.hpp"

namespace cuvet {
namespace {

// nvmlProcessInfo_t. nvml.h is not part of every toolkit.
struct NvmlProcess {
  unsigned pid;
  unsigned long long memory;
  unsigned gpu_instance, compute_instance;
};
constexpr unsigned long long nvml_not_available = ~0ULL;

template <class... Args>
bool call_nvml(const char* name, Args... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  return function != nullptr && reinterpret_cast<int (*)(Args...)>(function)(arguments...) == 0;
}

}  // namespace

std::vector<GpuProcess> gpu_processes(const std::string& bus_id) {
  if (!call_nvml("nvmlInit_v2")) return {};
  void* device = nullptr;
  unsigned count = 1024;
  std::vector<NvmlProcess> listed(count);
  const bool is_listed = call_nvml("nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &device) &&
                         call_nvml("nvmlDeviceGetComputeRunningProcesses_v3", device, &count, listed.data());
  call_nvml("nvmlShutdown");
  listed.resize(is_listed ? count : 0);

  std::vector<GpuProcess> processes;
  for (const NvmlProcess& process : listed) {
    if (process.memory == nvml_not_available) return {};
    processes.push_back(
        {process.pid, std::string(trim(read_file(text("/proc/{}/comm", process.pid)))), process.memory});
  }
  return processes;
}

}  // namespace cuvet
