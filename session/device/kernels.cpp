#include "session/device/kernels.hpp"

namespace cuvet {
namespace {

message::KernelName name_of(const Kernel& kernel) { return {kernel.image, kernel.architecture, kernel.mangled_name}; }

}  // namespace

void Kernels::module_loaded(Handle module, Image image) {
  auto loaded = std::make_shared<Module>();
  loaded->image = std::move(image);
  const std::lock_guard lock(mutex_);
  modules_[module] = std::move(loaded);
  libraries_.erase(module);
}

void Kernels::module_of_library(Handle module, Handle library) {
  const std::lock_guard lock(mutex_);
  libraries_[module] = library;
}

void Kernels::function_of_kernel(CUfunction function, CUkernel kernel) {
  // cuBLAS asks for its functions again at each launch.
  if (const std::lock_guard lock(mutex_); !functions_of_libraries_.insert(function).second) return;
  CUmodule module = nullptr;
  CUlibrary library = nullptr;
  if (driver().function_module(&module, function) == CUDA_SUCCESS &&
      driver().kernel_library(&library, kernel) == CUDA_SUCCESS)
    module_of_library(handle_of(module), handle_of(library));
}

Handle Kernels::owner_of(Handle module) {
  const std::lock_guard lock(mutex_);
  const auto library = libraries_.find(module);
  return library != libraries_.end() ? library->second : module;
}

void Kernels::forget(Handle owner) {
  const std::lock_guard lock(mutex_);
  modules_.erase(owner);
  contexts_.erase(owner);
  // Which functions belong to a library is not always known.
  functions_of_libraries_.clear();
  kernels_.clear();
  namesakes_.clear();
}

// A graph gives back as a function what was launched as a kernel, and only the kernel leads to its library.
std::shared_ptr<const Kernel> Kernels::find_as_kernel(const Kernel& function, Handle context) {
  std::vector<std::shared_ptr<const Kernel>> namesakes;
  {
    const std::lock_guard lock(mutex_);
    const auto [first, last] = namesakes_.equal_range({function.mangled_name, context});
    for (auto at = first; at != last; ++at) namesakes.push_back(at->second);
  }
  for (const std::shared_ptr<const Kernel>& kernel : namesakes) {
    if (handle_of(driver().function_of(kernel->handle)) == function.handle) return kernel;
  }
  return nullptr;
}

ImageId Kernels::image_of(Handle owner) {
  std::shared_ptr<Module> module;
  if (const std::lock_guard lock(mutex_); modules_.contains(owner)) module = modules_.at(owner);
  if (module == nullptr) return ImageId::none;
  std::call_once(module->sent, [&] {
    module->id = ImageId{++images_};
    remote_.ask(message::AddImage{module->id, std::move(module->image)});
  });
  return module->id;
}

std::shared_ptr<const Kernel> Kernels::find(Handle handle, Handle context, StackId launch) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = kernels_.find({handle, context}); known != kernels_.end()) return known->second;
  }
  const Driver::InContext in_context(context);
  const std::shared_ptr<Kernel> described = driver().describe(handle);
  if (described == nullptr) return nullptr;
  std::shared_ptr<const Kernel> kernel = find_as_kernel(*described, context);
  if (kernel == nullptr) {
    described->module = owner_of(described->module);
    described->image = image_of(described->module);
    described->facts = read_facts(*described, launch);
    kernel = described;
  }
  // Another thread may have described it meanwhile.
  const std::lock_guard lock(mutex_);
  contexts_.insert(context);
  const auto [entry, is_new] = kernels_.try_emplace({handle, context}, kernel);
  if (is_new && kernel == described) namesakes_.emplace(std::pair(kernel->mangled_name, context), kernel);
  return entry->second;
}

bool Kernels::has_several_contexts() {
  const std::lock_guard lock(mutex_);
  return contexts_.size() > 1;
}

KernelFacts Kernels::read_facts(const Kernel& kernel, StackId launch) {
  KernelFacts facts = remote_.ask(message::ReadKernel{name_of(kernel), stacks_.frames(launch)});
  if (facts.signature.parameters.size() != kernel.slots.size()) facts.signature.parameters.clear();
  return facts;
}

bool Kernels::may_assert(const Kernel& kernel) { return !remote_.ask(message::CannotAssert{name_of(kernel)}); }

Rehearsal Kernels::rehearse(const Kernel& kernel, const LaunchInput& input) {
  return remote_.ask(message::Rehearse{name_of(kernel), input});
}

}  // namespace cuvet
