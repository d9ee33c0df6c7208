// The stand-in's one export.
#include <pthread.h>

#include <map>

#include "dryrun/cublas/calls.hpp"
#include "dryrun/device/execution.hpp"
#include "dryrun/device/watchdog.hpp"
#include "dryrun/redirect.hpp"
#include "dryrun/runtime/runtime.hpp"

namespace cuvet::dryrun {

// clang-format off
namespace driver_contexts { Table table(); }
namespace driver_copies { Table table(); }
namespace driver_devices { Table table(); }
namespace driver_graphs { Table table(); }
namespace driver_launches { Table table(); }
namespace driver_mappings { Table table(); }
namespace driver_memory { Table table(); }
namespace driver_modules { Table table(); }
namespace driver_nodes { Table table(); }
namespace driver_pools { Table table(); }
namespace driver_streams { Table table(); }
namespace runtime_copies { Table table(); }
namespace runtime_devices { Table table(); }
namespace runtime_graphs { Table table(); }
namespace runtime_kernels { Table table(); }
namespace runtime_memory { Table table(); }
namespace runtime_registry { Table table(); }
namespace runtime_streams { Table table(); }
// clang-format on

namespace {

void* function_named(std::string_view name) {
  static const auto* functions = [] {
    auto* all = new std::map<std::string_view, void*>;
    for (const auto table :
         {driver_contexts::table, driver_copies::table, driver_devices::table, driver_graphs::table,
          driver_launches::table, driver_mappings::table, driver_memory::table, driver_modules::table,
          driver_nodes::table, driver_pools::table, driver_streams::table, runtime_copies::table,
          runtime_devices::table, runtime_graphs::table, runtime_kernels::table, runtime_memory::table,
          runtime_registry::table, runtime_streams::table}) {
      for (const Function& function : table()) all->emplace(function.name, function.address);
    }
    return all;
  }();
  const auto found = functions->find(name);
  return found != functions->end() ? found->second : nullptr;
}

void* function_for_cuvet(std::string_view name) {
  void* special = function_named(text("{}@cuvet", name));
  return special != nullptr ? special : function_named(name);
}

const StandIn* start(const Setup& given_setup) {
  static constinit std::array<unsigned, max_devices> devices = {};
  const std::size_t count = std::min(given_setup.devices.size(), max_devices);
  std::copy_n(given_setup.devices.begin(), count, devices.begin());
  setup() = given_setup;
  setup().devices = std::span(devices).first(count);
  pthread_atfork(nullptr, nullptr, after_fork_in_child);
  static constexpr StandIn stand_in = {function_named,
                                       function_for_cuvet,
                                       []() -> int { return CUDA_ERROR_NOT_SUPPORTED; },
                                       [] { return leave_runtime(cudaErrorNotSupported); },
                                       call_cublas,
                                       redirect_runtime,
                                       take_omission,
                                       take_executed_launches,
                                       oldest_launch,
                                       take_deadlock};
  return &stand_in;
}

}  // namespace
}  // namespace cuvet::dryrun

extern "C" [[gnu::visibility("default")]] const cuvet::dryrun::StandIn* cuvet_stand_in(
    const cuvet::dryrun::Setup& setup) {
  static const cuvet::dryrun::StandIn* const stand_in = cuvet::dryrun::start(setup);
  return stand_in;
}
