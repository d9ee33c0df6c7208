#include "dryrun/device/execution.hpp"

#include "dryrun/device/node_updates.hpp"
#include "dryrun/device/processor.hpp"
#include "dryrun/device/watchdog.hpp"

namespace cuvet::dryrun {
namespace {

using ptx::execute::Outcome;
using ptx::execute::Status;

std::atomic<std::uint64_t> untaken_launches;

void skip(const KernelLaunch& launch, std::string_view reason, std::string remedy) {
  omit(text("kernels that the dry run skipped, because {}; what followed them is unproven", reason), std::move(remedy),
       readable_name(launch.name), 1);
}

void skip_for_lack_of(const KernelLaunch& launch, std::string_view feature) {
  skip(launch, text("it cannot execute {}", feature), "run them on a GPU");
}

void skip_over_budget(const KernelLaunch& launch) {
  skip(launch, text("the process had spent its {} s on kernels", setup().budget_seconds),
       "use a smaller input, or raise --execution-budget");
}

void execute_launch(const KernelLaunch& launch, Task& task) {
  if (is_over_budget()) return skip_over_budget(launch);
  const auto kernel = launch.program != nullptr ? launch.program->kernel(launch.name) : nullptr;
  if (kernel == nullptr) {
    return skip(launch, "they have no PTX that it can read", "build with -lineinfo, or with PTX (-arch=sm_NN)");
  }
  if (!kernel->unsupported.empty()) return skip_for_lack_of(launch, kernel->unsupported);

  WatchedLaunch watched(launch, task, kernel->may_wait);
  const Outcome outcome = run_kernel(*kernel, launch, *task.context, watched.control);
  if (outcome.status != Status::cancelled && outcome.status != Status::unsupported) ++untaken_launches;
  // A GPU would never finish the launch. Here it fails as it does on a GPU with a watchdog.
  if (outcome.status == Status::deadlock) {
    keep_deadlock(watched, outcome);
    throw Error{CUDA_ERROR_LAUNCH_TIMEOUT};
  }
  if (is_fault(outcome.status)) throw Error{static_cast<CUresult>(outcome.status)};
  // A launch is also cancelled when another one of its context faults.
  if (outcome.status == Status::finished || task.context->fault != CUDA_SUCCESS) return;
  if (outcome.status == Status::cancelled && watched.loop && watched.loop->polls) note_polling_was_given_up();
  outcome.status == Status::cancelled ? skip_over_budget(launch) : skip_for_lack_of(launch, outcome.message);
}

void execute_unseen(const KernelLaunch& launch, Task& task) {
  ptx::execute::Control control;
  run_kernel(*launch.program->kernel(launch.name), launch, *task.context, control);
}

}  // namespace

Task kernel_task(CUcontext context, const KernelWork& work) {
  if (!setup().executes) {
    return {context, Task::Runs::at_once, [](Task&) {
              omit("what kernels do: in a dry run with --light they did not execute", "leave --light out", {}, 1);
            }};
  }
  return {context, Task::Runs::on_worker, [work](Task& task) {
            if (work.is_cuvets) return execute_unseen(*work.launch, task);
            if (work.device_node == nullptr) return execute_launch(*work.launch, task);
            if (const auto updated = read_device_node(work.device_node, *work.launch)) execute_launch(*updated, task);
          }};
}

std::uint64_t take_executed_launches() { return untaken_launches != 0 ? untaken_launches.exchange(0) : 0; }

}  // namespace cuvet::dryrun
