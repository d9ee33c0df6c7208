// The modules that the program has loaded, and what the driver and the helper say of their kernels.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "session/device/driver.hpp"
#include "session/remote.hpp"

namespace cuvet {

// It has a lock of its own, which it does not hold while the helper reads a kernel.
class Kernels {
 public:
  Kernels(Remote& remote, Stacks& stacks) : remote_(remote), stacks_(stacks) {}

  // `module` is a CUmodule or a CUlibrary.
  void module_loaded(Handle module, Image image);
  // The runtime loads libraries, and its kernels may be launched as functions of the libraries' modules.
  void module_of_library(Handle module, Handle library);
  void function_of_kernel(CUfunction function, CUkernel kernel);
  // The library that a module belongs to, or else the module.
  [[nodiscard]] Handle owner_of(Handle module);
  // A module was unloaded or a context destroyed, so handles may be given out again.
  void forget(Handle owner);

  // The kernel as one context runs it, with its facts. Null if the driver cannot describe it. `handle` is a CUfunction
  // or a CUkernel, and `launch` is the stack of the call that uses it.
  std::shared_ptr<const Kernel> find(Handle handle, Handle context, StackId launch);

  // Whether kernels have been used in more than one of the contexts that now exist.
  [[nodiscard]] bool has_several_contexts();

  KernelFacts read_facts(const Kernel& kernel, StackId launch);
  bool may_assert(const Kernel& kernel);
  Rehearsal rehearse(const Kernel& kernel, const LaunchInput& input);

 private:
  struct Module {
    Image image;
    ImageId id = ImageId::none;  // once the helper has it
    std::once_flag sent = {};
  };

  using Key = std::pair<Handle, Handle>;  // a kernel's handle, and its context
  struct KeyHash {
    std::size_t operator()(const Key& key) const noexcept { return static_cast<std::size_t>(key.first); }
  };

  std::shared_ptr<const Kernel> find_as_kernel(const Kernel& function, Handle context);
  ImageId image_of(Handle owner);

  Remote& remote_;
  Stacks& stacks_;
  std::atomic<std::uint32_t> images_ = 0;
  std::mutex mutex_;
  std::map<Handle, std::shared_ptr<Module>> modules_;
  std::map<Handle, Handle> libraries_;  // by module
  std::set<Handle> contexts_;
  std::unordered_set<CUfunction> functions_of_libraries_;  // whose modules are in libraries_
  std::unordered_map<Key, std::shared_ptr<const Kernel>, KeyHash> kernels_;
  std::multimap<std::pair<std::string, Handle>, std::shared_ptr<const Kernel>> namesakes_;  // by name and context
};

}  // namespace cuvet
