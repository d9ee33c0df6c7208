#include <chrono>

#include "interpose/handlers.hpp"
#include "session/device/arguments.hpp"

namespace cuvet {
namespace {

Launch launch_on(Intercepted& hook, CUstream stream, const Configuration& configuration) {
  Launch launch{hook.call(), nullptr, configuration, hook.stream(stream)};
  launch.recorded = hook.session().is_capturing(launch.stream);
  return launch;
}

void launch_plain(Intercepted& hook, Changeable<CUfunction> function, unsigned gx, unsigned gy, unsigned gz,
                  unsigned bx, unsigned by, unsigned bz, unsigned shared, CUstream stream,
                  Changeable<void**> parameters, Changeable<void**> extra) {
  const Configuration configuration{{gx, gy, gz}, {bx, by, bz}, shared};
  LaunchCall call{launch_on(hook, stream, configuration), {function.get(), parameters.get(), extra.get()}};
  launch(hook, call, [&](const KernelCall& chosen) {
    function.set(chosen.function);
    parameters.set(chosen.parameters);
    extra.set(chosen.extra);
  });
}

void launch_cooperative(Intercepted& hook, Changeable<CUfunction> function, unsigned gx, unsigned gy, unsigned gz,
                        unsigned bx, unsigned by, unsigned bz, unsigned shared, CUstream stream,
                        Changeable<void**> parameters) {
  const Configuration configuration{{gx, gy, gz}, {bx, by, bz}, shared, {}, true};
  LaunchCall call{launch_on(hook, stream, configuration), {function.get(), parameters.get()}};
  launch(hook, call, [&](const KernelCall& chosen) {
    function.set(chosen.function);
    parameters.set(chosen.parameters);
  });
}

// Other streams may wait for such an event, which fires while the kernel runs.
bool triggers_event(const CUlaunchConfig& given) {
  return given.attrs != nullptr &&
         std::ranges::any_of(std::span(given.attrs, given.numAttrs), [](const CUlaunchAttribute& attribute) {
           return attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
                  attribute.id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT;
         });
}

void launch_extended(Intercepted& hook, const CUlaunchConfig* given, Changeable<CUfunction> function,
                     Changeable<void**> parameters, Changeable<void**> extra) {
  if (given == nullptr) return;
  LaunchCall call{launch_on(hook, given->hStream, configuration_of(*given)),
                  {function.get(), parameters.get(), extra.get()}};
  call.device_updatable = is_device_updatable(*given);
  launch(hook, call, [&](const KernelCall& chosen) {
    function.set(chosen.function);
    parameters.set(chosen.parameters);
    extra.set(chosen.extra);
  });
  if (!call.launch.recorded && triggers_event(*given)) hook.session().tell(event::StreamSignals{call.launch.stream});
}

void launch_unmodelled(Intercepted& hook) { hook.session().unmodelled(hook.entry().traits.name); }

constexpr HandlerRow launch_rows[] = {
    row<PFN_cuLaunchKernel_v4000, launch_plain>("cuLaunchKernel"),
    row<PFN_cuLaunchKernelEx_v11060, launch_extended>("cuLaunchKernelEx"),
    row<PFN_cuLaunchCooperativeKernel_v9000, launch_cooperative>("cuLaunchCooperativeKernel"),
    row<PFN_cuLaunch_v2000, launch_unmodelled>("cuLaunch"),
    row<PFN_cuLaunchGrid_v2000, launch_unmodelled>("cuLaunchGrid"),
    row<PFN_cuLaunchGridAsync_v2000, launch_unmodelled>("cuLaunchGridAsync"),
    row<PFN_cuLaunchCooperativeKernelMultiDevice_v9000, launch_unmodelled>("cuLaunchCooperativeKernelMultiDevice"),
    row<PFN_cuMemBatchDecompressAsync_v12060, launch_unmodelled>("cuMemBatchDecompressAsync"),
};

}  // namespace

std::span<const HandlerRow> launch_handlers() { return launch_rows; }

abi::Ticket launch(Intercepted& hook, LaunchCall& call, const std::function<void(const KernelCall&)>& replace) {
  using Clock = std::chrono::steady_clock;
  Session& session = hook.session();
  this_thread.runtime.reached_driver = true;
  const Session::Blocking blocking(session, call.launch.call);
  session.before(call);

  if (call.replacement) replace({call.replacement->function, call.replacement->parameters});
  const Clock::time_point began = session.times_launches() ? Clock::now() : Clock::time_point();
  // The program must get the given kernel's result, and not one that only the replacement has earned.
  if (hook.forward() != CUDA_SUCCESS && call.replacement) {
    session.replacement_refused(call);
    hook.restore_arguments(true);
  }
  const int result = hook.forward();
  if (session.times_launches())
    call.launch.microseconds = static_cast<std::uint64_t>((Clock::now() - began) / std::chrono::microseconds(1));

  session.after(call, result);
  return call.launch.ticket;
}

}  // namespace cuvet
