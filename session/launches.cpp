// The one way of a launch: before (judge, choose the kernel), forward, after (record).
#include <cstdlib>

#include "session/device/arguments.hpp"
#include "session/device/stand_in.hpp"
#include "session/session.hpp"

namespace cuvet {

void Session::destroyed(const Call& call, Handle owner) {
  guards_.forget(owner);
  markers_.forget(owner);
  kernels_.forget(owner);
  binaries_.forget_layouts();
  tell(event::Destroyed{call, owner});
  locked([&] { records_.forget(owner); });
  // What its kernels wrote into buffers that outlive it was known only to its bitmaps.
  if (instrumentation_.forget(owner) && options_.thorough) tell(event::UnknownWrite{});
}

std::shared_ptr<const Kernel> Session::kernel(Handle handle, Handle context, StackId launch) {
  const Busy busy;
  return handle != Handle::none ? kernels_.find(handle, context, launch) : nullptr;
}

template <class AnyLaunch>
void Session::judge(const AnyLaunch& launch) {
  Checker::Rehearsals rehearsals = locked([&] { return checker_.before(launch, this_thread.state); });
  if (rehearsals.empty()) return;
  for (RehearsalRequest& request : rehearsals) {
    const Busy busy;
    request.result = kernels_.rehearse(*request.kernel, request.input);
  }
  locked([&] { checker_.rehearsed(launch, std::move(rehearsals), this_thread.state); });
}

void Session::before(LaunchCall& call) {
  Launch& launch = call.launch;
  if (!launch.recorded && marks_launches()) markers_.prepare(launch.stream);
  call.kernel = kernel(handle_of(call.given.function), launch.stream.context, launch.call.stack);
  if (call.kernel == nullptr) return;
  launch.kernel = call.kernel.get();
  launch.packed_size = packed_size(call.given.extra);
  const std::span arguments = call.memory.take<std::uint8_t>(call.kernel->parameter_bytes());
  call.has_arguments = gather_arguments(call.kernel->slots, call.given.parameters, call.given.extra, arguments);
  if (!call.has_arguments) return arguments_unreadable(launch, call.given.parameters);
  launch.arguments = arguments;
  judge(launch);
  choose_kernel(call);
  if (!call.replacement && !launch.recorded) settle_guards(launch.stream.context);
}

void Session::after(const LaunchCall& call, int result) {
  const Launch& launch = call.launch;
  if (!launch.recorded) count(&Counts::launches);
  if (call.kernel == nullptr || (!call.has_arguments && result == status::success)) {
    if (result != status::success) return;
    tell(event::UnknownWrite{});
    return gap({"kernels that the driver cannot describe", "a driver for CUDA 12.4 or newer describes them",
                std::string(launch.call.name), "launch"});
  }
  if (result == status::invalid_handle) return;
  const bool is_skipped = options_.dry_run && report_dry_run(*this) != 0;
  const Sequence number = locked([&] {
    const Sequence recorded = checker_.after(launch, result, this_thread.state);
    if (result == status::success && !launch.recorded && !is_skipped)
      count_checks(*launch.kernel, launch.ticket, launch.stream.context);
    if (marks_launches()) markers_.expect(launch.stream, recorded);
    records_.settled(launch.ticket);
    if (records_.has_news()) take_records();  // the kernel may have run already
    return recorded;
  });
  queued(launch.stream, number);
}

void Session::before(const GraphLaunch& launch) {
  if (marks_launches()) markers_.prepare(launch.stream);
  if (const Busy busy; objects_.has_watched_locals()) objects_.prepare_locals(launch.call.stack);
  judge(launch);
  settle_guards(launch.stream.context);
  locked([&] { records_.graph_launch_begins(); });
  const Busy busy;
  instrumentation_.graph_launch_begins(launch.executable, launch.stream);
}

void Session::after(const GraphLaunch& launch, int result) {
  Checker::Launched launched;
  std::uint64_t skipped = options_.dry_run ? report_dry_run(*this) : 0;
  locked([&] {
    launched = checker_.after(launch, result, this_thread.state);
    if (launched.kernels != 0 && marks_launches()) markers_.expect(launch.stream, launched.last);
    records_.graph_launch_settled();
    take_records();
    if (result != status::success) return;
    for (const GraphKernel& node : checker_.graph_kernels(launch.executable)) {
      if (node.enabled && node.ticket != 0 && skipped != 0) {
        --skipped;
      } else if (node.enabled)
        count_checks(*node.kernel, node.ticket, launch.stream.context);
    }
  });
  count(&Counts::launches, launched.kernels);
  if (launched.kernels != 0) queued(launch.stream, launched.last);
  if (launched.kernels != 0 && options_.thorough) {
    gap({"reads of uninitialised global memory inside graphs", "launch their kernels once without a graph", "",
         "replay"});
  }
}

void Session::launch_refused(const Call& call, const Configuration& configuration, int result) {
  count(&Counts::launches);
  const Kernel unknown;
  locked([&] { checker_.after({call, &unknown, configuration}, result, this_thread.state); });
}

void Session::queued(const Stream& stream, Sequence launch) {
  if (launch == 0) return;
  if (marks_launches()) markers_.mark_launch(stream, launch);
  // Exit handlers run in reverse order, and the runtime's, which is in place by now, destroys the context.
  if (waits_at_exit_ || waits_at_exit_.exchange(true)) return;
  std::atexit([] {
    if (Session* session = current()) guarded([session] { session->wait_at_exit(); });
  });
}

}  // namespace cuvet
