#include "session/device/driver.hpp"

#include <dlfcn.h>

#include <array>

#include "session/device/stand_in.hpp"
#include "session/host/symbols.hpp"
#include "session/startup.hpp"

namespace cuvet {

void* driver_symbol(const char* name) {
  if (process_options().dry_run) return stand_in().function_for_cuvet(name);
  static std::atomic<void*> library;
  if (library == nullptr) library = dlopen("libcuda.so.1", RTLD_LAZY);
  if (library != nullptr) return real_symbol(library, name);
  dlerror();
  return nullptr;
}

const Driver& driver() {
  static const Driver functions;
  return functions;
}

Driver::Relaxed::Relaxed() { driver().exchange_capture_mode(&mode_); }
Driver::Relaxed::~Relaxed() { driver().exchange_capture_mode(&mode_); }

Driver::InContext::InContext(Handle context) {
  if (context == Handle::none || context == driver().current_context()) return;
  is_current_ = is_pushed_ = driver().push_context(to_driver<CUcontext>(context)) == CUDA_SUCCESS;
}

Driver::InContext::~InContext() {
  CUcontext popped = nullptr;
  if (is_pushed_) driver().pop_context(&popped);
}

int Driver::device_attribute(CUdevice_attribute which) const {
  CUdevice device = 0;
  int value = 0;
  get_device(&device);  // device 0 if no context is current
  get_device_attribute(&value, which, device);
  return value;
}

std::optional<Allocation> Driver::pointer_attributes(Address address) const {
  unsigned type = 0, managed = 0;
  CUdeviceptr start = 0;
  std::size_t size = 0;
  std::array which = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                      CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, 4> answers = {&type, &managed, &start, &size};
  if (get_pointer_attributes(which.size(), which.data(), answers.data(), raw(address)) != CUDA_SUCCESS || type == 0)
    return {};
  using Kind = Allocation::Kind;
  return Allocation{managed != 0                 ? Kind::managed
                    : type == CU_MEMORYTYPE_HOST ? Kind::pinned
                                                 : Kind::device,
                    Address{start}, size};
}

std::shared_ptr<Kernel> Driver::describe(Handle handle) const {
  if (!kernel_parameter) return nullptr;
  auto* const as_kernel = to_driver<CUkernel>(handle);
  auto* const as_function = to_driver<CUfunction>(handle);
  const char* name = nullptr;
  const bool is_kernel = kernel_name(&name, as_kernel) == CUDA_SUCCESS;
  if (!is_kernel && function_name(&name, as_function) != CUDA_SUCCESS) return nullptr;

  auto kernel = std::make_shared<Kernel>();
  kernel->handle = handle;
  kernel->mangled_name = name;
  kernel->architecture = static_cast<unsigned>(10 * device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                               device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  CUlibrary library = nullptr;
  CUmodule module = nullptr;
  is_kernel ? kernel_library(&library, as_kernel) : function_module(&module, as_function);
  kernel->module = is_kernel ? handle_of(library) : handle_of(module);
  for (std::size_t index = 0, offset = 0, size = 0;; ++index) {
    if ((is_kernel ? kernel_parameter(as_kernel, index, &offset, &size)
                   : function_parameter(as_function, index, &offset, &size)) != CUDA_SUCCESS) {
      return kernel;
    }
    kernel->slots.push_back({offset, size});
  }
}

CUfunction Driver::function_of(Handle kernel) const {
  auto* function = to_driver<CUfunction>(kernel);
  // cuKernelGetName refuses a CUfunction, but cuKernelGetFunction may crash on one.
  const char* name = nullptr;
  if (kernel_name(&name, to_driver<CUkernel>(kernel)) == CUDA_SUCCESS)
    kernel_function(&function, to_driver<CUkernel>(kernel));
  return function;
}

std::optional<Limits> Driver::limits(const Launch& launch) const {
  const InContext in_context(launch.stream.context);
  const bool is_known = launch.kernel->handle != Handle::none;
  auto* const function = is_known ? function_of(launch.kernel->handle) : nullptr;
  const auto of_kernel = [&](CUfunction_attribute which) {
    int value = 0;
    if (is_known) function_attribute(&value, which, function);
    return static_cast<std::uint32_t>(value);
  };
  const auto of_device = [this](CUdevice_attribute which) {
    return static_cast<std::uint32_t>(device_attribute(which));
  };

  Limits limits;
  limits.kernel_threads = is_known ? of_kernel(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
                                   : of_device(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  if (limits.kernel_threads == 0) return {};
  CUdevice device = 0;
  std::array<char, 256> name{};
  get_device(&device);
  get_device_name(name.data(), name.size(), device);
  limits.device = name.data();
  limits.grid = {of_device(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), of_device(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                 of_device(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)};
  limits.block = {of_device(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), of_device(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                  of_device(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)};
  limits.device_threads = of_device(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  limits.registers = of_kernel(CU_FUNC_ATTRIBUTE_NUM_REGS);
  limits.block_registers = of_device(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  limits.static_shared = of_kernel(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  limits.dynamic_shared = of_kernel(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  limits.opt_in_shared = of_device(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  limits.local = of_kernel(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  limits.multiprocessors = of_device(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  limits.multiprocessor_threads = of_device(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  limits.supports_clusters = of_device(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0;

  // No query gives these three. They are the CUDA programming guide's.
  limits.max_local = Bytes{512} * 1024;
  limits.max_parameters = of_device(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= 7 ? 32764 : 4096;
  limits.max_cluster = of_kernel(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) != 0 ? 16 : 8;

  if (const std::uint32_t width = of_kernel(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH); width != 0) {
    limits.required_cluster = {width, of_kernel(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                               of_kernel(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
  }
  const Configuration& c = launch.configuration;
  int blocks = 0;
  if (is_known && c.block.volume() != 0 && c.block.volume() <= limits.kernel_threads) {
    resident_blocks(&blocks, function, static_cast<int>(c.block.volume()), c.shared);
  }
  limits.resident_blocks = static_cast<std::uint64_t>(blocks);
  return limits;
}

std::string Driver::error_text(int code) const {
  const char* words = nullptr;
  return error_string(static_cast<CUresult>(code), &words) == CUDA_SUCCESS && words != nullptr ? words : "";
}

}  // namespace cuvet
