// Allocations, frees and copies, with the guard zones and delayed frees of --thorough.
#include <unistd.h>

#include "session/session.hpp"

namespace cuvet {
namespace {

// Those on the current device, unless they cannot be told from this one.
void add_other_processes(event::AllocationRefused& request, Remote& remote) {
  const bool has_context = request.context != Handle::none;
  // The question takes tens of milliseconds, and some programs run out of memory as a matter of course.
  static std::atomic<int> questions_left = 32;
  CUdevice device = 0;
  int devices = 0;
  std::array<char, 32> bus_id = {};
  DriverFunction<decltype(cuDeviceGetCount)>("cuDeviceGetCount")(&devices);
  if (questions_left <= 0 || (has_context ? driver().get_device(&device) != CUDA_SUCCESS : devices != 1)) return;
  --questions_left;
  DriverFunction<decltype(cuDeviceGetPCIBusId)>("cuDeviceGetPCIBusId")(bus_id.data(), bus_id.size(), device);
  std::vector<GpuProcess> processes = remote.ask(message::ListGpuProcesses{bus_id.data()});
  const auto own = std::ranges::find(processes, static_cast<std::uint32_t>(getpid()), &GpuProcess::pid);
  // In a container the driver may go by the host's process ids.
  if (has_context ? own == processes.end() : processes.empty()) return;
  if (own != processes.end()) {
    request.own_use = own->memory;
    processes.erase(own);
  }
  request.other_processes = std::move(processes);
}

}  // namespace

Bytes Session::padded_size(Bytes size) const {
  constexpr Bytes beyond_any_device = Bytes{1} << 48;
  return options_.thorough && size != 0 && size < beyond_any_device ? size + GuardZones::zone : size;
}

void Session::guard(const Allocation& buffer) { guards_.guard(buffer.start, buffer.size, buffer.owner); }

void Session::allocated(const Allocation& buffer) {
  instrumentation_.buffer_freed(buffer.start);  // whichever lay there before
  tell(event::Allocated{buffer});
}

void Session::allocation_refused(const Call& call, Bytes size, bool is_on_host) {
  event::AllocationRefused request{call, size, is_on_host, driver().current_context()};
  if (const Busy busy; !is_on_host) {
    DriverFunction<decltype(cuMemGetInfo)>("cuMemGetInfo_v2")(&request.free, &request.total);
    if (!options_.dry_run) add_other_processes(request, remote_);
  }
  tell(request);
}

void Session::variable_found(Allocation variable) {
  variable.owner = kernels_.owner_of(variable.owner);
  if (const Busy busy; !variable.name.empty()) binaries_.demangle(variable.name);  // while no lock is held
  tell(event::Allocated{std::move(variable)});
}

void Session::symbol_named(const event::SymbolNamed& symbol) {
  if (const Busy busy; symbol.host_symbol != Address{}) binaries_.layout_of(symbol.host_symbol);  // as above
  tell(symbol);
}

std::optional<int> Session::free_guarded(const Call& call, Address start, bool may_wait) {
  const std::optional<Handle> context = guards_.context_of(start);
  if (!context) return {};
  if (hides(start)) return status::invalid_value;
  // During a capture the real call has rules of its own.
  if (captures_ > 0 || !may_wait) {
    guards_.forget_buffer(start);
    return {};
  }

  // The real call waits for the buffer's context, whichever is current.
  const Driver::InContext in_context(*context);
  const Sequence began = locked([&] { return checker_.now(); });
  if (const int result = in_context ? driver().wait_for_context() : status::invalid_context;
      result != status::success) {
    this_thread.runtime.failed_context = *context;
    return result;
  }
  tell(event::ContextFinished{*context, began});
  inspect_guards(*context, call.stack, start);
  guards_.quarantine(start);
  return status::success;
}

void Session::release_delayed_frees() {
  for (const Handle context : guards_.contexts_with_quarantine()) {
    if (captures_ > 0 || !is_idle(context)) continue;
    guards_.release_quarantine(context);
    if (const Driver::InContext in_context(context); in_context) instrumentation_.free_memory(context, false);
  }
}

bool Session::release_all_memory() {
  if (!options_.thorough) return false;
  for (const Handle context : guards_.contexts_with_quarantine()) guards_.release_quarantine(context);
  if (captures_ == 0) instrumentation_.free_memory(driver().current_context(), true);
  return true;
}

Bytes Session::padding_at(Address address) {
  const std::optional<Allocation> found = options_.thorough ? driver().pointer_attributes(address) : std::nullopt;
  return found && guards_.context_of(found->start) ? GuardZones::zone : 0;
}

Session::CopiesBegun Session::before(std::span<const Copy> copies) {
  count(&Counts::copies, copies.size());
  CopiesBegun begun;
  for (const Copy& copy : copies) {
    const auto prepare = [&](const Side& side) {
      if (side.claim == Claim::array) return;
      const Busy busy;
      if (side.claim != Claim::device) objects_.prepare(side.address, copy.call.stack);
      begun.must_fail = begun.must_fail || guards_.hides(side.address, copy.extent(side));
    };
    prepare(copy.to);
    if (copy.from) prepare(*copy.from);
  }
  locked([&] {
    for (const Copy& copy : copies) begun.began = checker_.before(copy, this_thread.state);
  });
  return begun;
}

void Session::watch_host_ends(const Copy& copy) {
  const auto watch = [&](const Side& side) {
    const Busy busy;
    return side.claim != Claim::array ? objects_.watch(side.address, copy.call.stack) : nullptr;
  };
  if (copy.from) tell(event::CopyRecorded{copy, watch(*copy.from), watch(copy.to)});
}

void Session::after(std::span<const Copy> copies, int result, Sequence began) {
  bool touches_pinned = false;
  locked([&] {
    for (const Copy& copy : copies) {
      checker_.after(copy, result, began, this_thread.state);
      touches_pinned = touches_pinned || (options_.thorough && checker_.touches_pinned_memory(copy));
    }
  });
  if (copies.empty() || result != status::success) return;
  const Copy& first = copies[0];
  if (first.recorded) {
    for (const Copy& copy : copies) watch_host_ends(copy);
    return;
  }
  if (!first.asynchronous) return waited(first.call, first.stream.context);
  if (const std::optional<Marker> marker = touches_pinned ? markers_.mark_copy(first.stream) : std::nullopt) {
    for (const Copy& copy : copies) tell(event::CopyMarked{copy, *marker});
  }
}

}  // namespace cuvet
