#include "session/instrumented/instrumented_function.hpp"

#include <algorithm>

namespace cuvet {
namespace {

std::uint64_t attribute_of(CUfunction function, CUfunction_attribute which) {
  int value = 0;
  driver().function_attribute(&value, which, function);
  return static_cast<std::uint32_t>(value);
}

std::uint64_t resident_blocks_of(CUfunction function, const Configuration& configuration) {
  int blocks = 0;
  driver().resident_blocks(&blocks, function, static_cast<int>(configuration.block.volume()), configuration.shared);
  return static_cast<std::uint64_t>(blocks) *
         static_cast<std::uint64_t>(driver().device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
}

// Registers are allotted in eights, and 32 leave room for all the threads that a multiprocessor can hold.
std::uint64_t own_registers(CUfunction function) {
  return std::clamp<std::uint64_t>((attribute_of(function, CU_FUNC_ATTRIBUTE_NUM_REGS) + 7) / 8 * 8, 32, 255);
}

// Spilling costs more than running fewer blocks at once, down to half of them. A kernel within 32 registers has room
// for the default checks, but one that needs more has none to spare. A later launch may have larger blocks than this
// one, so a kernel takes no more than its checks can use.
std::uint64_t spare_registers(CUfunction function, const Configuration& configuration, bool is_thorough) {
  constexpr std::uint64_t for_checks = 32;
  const std::uint64_t own = own_registers(function), wanted = own > 32 ? 64 : is_thorough ? 40 : 32;
  const auto processors =
      static_cast<std::uint64_t>(std::max(driver().device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), 1));
  const std::uint64_t resident = resident_blocks_of(function, configuration), grid = configuration.grid.volume();
  const std::uint64_t threads = configuration.block.volume(),
                      fewest = grid <= resident ? (grid + processors - 1) / processors : 1;
  std::uint64_t blocks = resident / processors;
  while (blocks > fewest && registers_for(blocks, threads) < wanted) --blocks;
  return std::clamp(registers_for(blocks, threads), own, own + for_checks);
}

// Dynamic shared memory may begin at the next multiple of 1,024 bytes.
std::uint32_t shared_words_of(CUfunction function, const Configuration& configuration) {
  const Bytes fixed =
      static_cast<Bytes>(driver().device_attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)) +
      attribute_of(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  const Bytes end = configuration.shared != 0 ? (fixed + 1023) / 1024 * 1024 + configuration.shared : fixed;
  return static_cast<std::uint32_t>((end + 3) / 4);
}

Obstacle obstacle_of(CUresult failure) {
  if (failure == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
    return {"have PTX that is newer than the driver", "update the driver, or build with the toolkit that matches it"};
  return {text("the driver did not load with checks ({})", driver().error_text(failure))};
}

}  // namespace

InstrumentedFunction::InstrumentedFunction(const Kernel& original, std::shared_ptr<const InstrumentedKernel> code)
    : code_(std::move(code)), name_(original.mangled_name), original_(driver().function_of(original.handle)) {
  CUmodule module = nullptr;
  driver().function_module(&module, original_);
  for (const InstrumentedKernel::Variable& variable : code_->variables) {
    CUdeviceptr address = 0;
    std::size_t size = 0;
    if (!variable.name.empty()) driver().module_global(&address, &size, module, variable.name.c_str());
    lacks_variable_ |= address == 0 && !variable.has_copy;
    variables_.push_back(Address{address});
  }
}

void InstrumentedFunction::load(Build& build, const std::string& ptx) {
  CUjit_option option = CU_JIT_OPTIMIZATION_LEVEL;
  void* unoptimised = nullptr;
  const Driver::Relaxed relaxed;
  build.is_tried = true;
  build.failure = driver().load_module(&build.module, ptx.c_str(), code_->is_debug ? 1 : 0, &option, &unoptimised);
  if (build.failure == CUDA_SUCCESS)
    build.failure = driver().module_function(&build.function, build.module, name_.c_str());
  if (build.failure != CUDA_SUCCESS) build.function = nullptr;
}

// These are what cudaFuncSetAttribute can change.
void InstrumentedFunction::copy_attributes(CUfunction function) const {
  for (const CUfunction_attribute which :
       {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
        CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE}) {
    const std::uint64_t wanted = attribute_of(original_, which);
    if (attribute_of(function, which) != wanted)
      driver().set_function_attribute(function, which, static_cast<int>(wanted));
  }
}

// A kernel whose blocks all run at once may count on that, with a cooperative launch or with a barrier of its own.
bool InstrumentedFunction::fits(CUfunction function, const Configuration& configuration) const {
  if (configuration.block.volume() > attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)) return false;
  const std::uint64_t blocks = configuration.grid.volume();
  return blocks > resident_blocks_of(original_, configuration) || blocks <= resident_blocks_of(function, configuration);
}

InstrumentedFunction::Choice InstrumentedFunction::choose(const Configuration& configuration,
                                                          const std::function<bool()>& may_load) {
  if (lacks_variable_) return {nullptr, {"use a variable whose address the driver does not give"}};
  const std::uint64_t shared_limit =
      configuration.shared != 0 ? attribute_of(original_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) : 0;
  const std::array shape = {configuration.grid.volume(), configuration.block.volume(), configuration.shared,
                            shared_limit, std::uint64_t{configuration.cooperative}};

  const std::lock_guard lock(mutex_);
  if (const auto known = chosen_.find(shape); known != chosen_.end()) return known->second;
  const std::uint64_t most_threads = attribute_of(original_, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  if (shape[0] == 0 || shape[1] == 0 || shape[1] > most_threads || configuration.shared > shared_limit) return {};
  if (configuration.cooperative && shape[0] > resident_blocks_of(original_, configuration)) return {};

  constexpr std::size_t most_shapes = 1024;
  if (chosen_.size() == most_shapes) chosen_.clear();
  for (Build& build : builds_) {
    if (!build.is_tried && !may_load())
      return {nullptr,
              {"were first launched while another kernel kept the device busy",
               "launch each once while the device is idle"}};
    const bool is_first = &build == builds_.data();
    if (!build.is_tried)
      load(build,
           code_->ptx_with_at_most(is_first ? spare_registers(original_, configuration, code_->marks_global_writes)
                                            : own_registers(original_),
                                   is_first));
    if (build.function == nullptr && is_first) continue;
    if (build.function == nullptr) return {nullptr, obstacle_of(build.failure)};
    copy_attributes(build.function);
    if (fits(build.function, configuration))
      return chosen_[shape] = {build.function,
                               {},
                               resident_blocks_of(build.function, configuration),
                               shared_words_of(build.function, configuration)};
  }
  return {nullptr, {"would not fit on the device with checks"}};
}

void InstrumentedFunction::unload() {
  const std::lock_guard lock(mutex_);
  for (Build& build : builds_) {
    if (build.module != nullptr) driver().unload_module(build.module);
    build = {};
  }
  chosen_.clear();
}

}  // namespace cuvet
