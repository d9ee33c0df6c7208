#include "dryrun/stand_in.hpp"

#include <map>

#include "dryrun/table.hpp"

namespace cuvet::dryrun {

void* function_named(std::string_view name) {
  static const auto* functions = [] {
    auto* all = new std::map<std::string_view, void*>;
    for (const auto table : {driver_devices, driver_memory, driver_copies, driver_modules, driver_streams,
                             driver_graphs, runtime_devices, runtime_memory, runtime_kernels, runtime_streams}) {
      for (const Function& function : table()) all->emplace(function.name, function.address);
    }
    return all;
  }();
  const auto found = functions->find(name);
  return found != functions->end() ? found->second : nullptr;
}

int unsupported_driver_call() { return CUDA_ERROR_NOT_SUPPORTED; }

}  // namespace cuvet::dryrun
