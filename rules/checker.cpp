#include "rules/checker.hpp"

#include <algorithm>

#include "rules/rules.hpp"

namespace cuvet {
namespace {

// What the program would try again after a failure: the kernel with other sizes, or the same call.
std::uint64_t retry_key(const Launch& launch) { return static_cast<std::uint64_t>(launch.kernel->handle); }
std::uint64_t retry_key(const Copy& copy) { return static_cast<std::uint64_t>(copy.call.stack); }

// Only a blocking copy from the device to the host is sure to have waited for the launches before it.
bool waits_for_stream(const Copy& copy, const Memory& memory) {
  if (copy.asynchronous || copy.recorded || !copy.from || copy.extent(copy.to) == 0) return false;
  const Allocation* source = memory.find(copy.from->address);
  const Allocation* target = memory.find(copy.to.address);
  return source != nullptr && !source->is_on_host() && copy.to.claim != Claim::array &&
         (target == nullptr ? copy.to.claim != Claim::device : target->is_on_host());
}

}  // namespace

void Checker::allocated(Allocation allocation) {
  allocation.born = model_.timeline.now();
  model_.memory.add(std::move(allocation));
}

void Checker::context_destroyed(Handle context) {
  model_.memory.remove_owned_by(context);
  model_.timeline.context_finished(context, model_.timeline.now());
}

void Checker::settle(const Verdict& verdict, int result, std::uint64_t retried_as, ThreadState& thread) {
  if (result == status::success) {
    failures_.recovered(retried_as);
    if (verdict) reporter_.report(*verdict);
  } else if (verdict) {
    thread.explanation = reporter_.draft(*verdict);
    failures_.expect_recovery(retried_as, thread.explanation);
  }
}

void Checker::before_copy(const Copy& copy, ThreadState& thread) {
  if (faulted_) return;
  const Verdict verdict = rules::host_copy_overflow(copy, evidence_);
  // A copy that CUDA is about to refuse touches nothing, and the refusal is what the user needs explained.
  if (!verdict || rules::device_copy_overflow(copy, true, evidence_)) return;
  reporter_.report(*verdict);
  thread.reported = true;
}

void Checker::after_copy(const Copy& copy, int result, Sequence began, ThreadState& thread) {
  if (faulted_ || status::is_sticky(result) || result == status::shutting_down) return;
  const bool failed = result != status::success;
  if (!failed && waits_for_stream(copy, model_.memory)) model_.timeline.stream_finished(copy.stream, began);
  if (thread.reported) {
    thread.reported = failed;
    return;
  }
  Verdict verdict = rules::copy_direction(copy, failed, evidence_);
  if (!verdict || verdict->level != Level::error) {
    if (Verdict overflow = rules::device_copy_overflow(copy, failed, evidence_)) verdict = std::move(overflow);
  }
  settle(verdict, result, retry_key(copy), thread);
}

void Checker::launched(const Launch& launch, int result, bool recorded, ThreadState& thread) {
  if (faulted_ || status::is_sticky(result) || result == status::shutting_down) return;
  if (result != status::success)
    return settle(rules::launch_limit(launch, evidence_), result, retry_key(launch), thread);
  failures_.recovered(retry_key(launch));
  if (recorded) {
    model_.graphs.record(launch, model_.timeline.now());
  } else {
    model_.timeline.add(launch);
  }
}

std::size_t Checker::graph_launched(Handle executable, const Call& call, Stream stream) {
  std::size_t count = 0;
  for (const GraphKernel& node : model_.graphs.kernels(executable)) {
    if (!node.enabled) continue;
    ++count;
    const Launch launch{
        {call.name, call.api, node.recorded_at}, node.kernel, node.configuration, stream, node.arguments};
    model_.timeline.add(launch).graph_launch = call.stack;
  }
  return count;
}

void Checker::failed(const Failure& failure, ThreadState& thread) {
  const bool first_fault = status::is_sticky(failure.code) && !faulted_;
  // Every later failure is a consequence of the fault.
  if (first_fault || faulted_) thread.reported = true;
  failures_.failed(failure, thread);
  if (first_fault) faulted(failure);
}

void Checker::faulted(const Failure& failure) {
  faulted_ = true;
  rules::Fault fault{failure.code, {}, model_.timeline.lost_unfinished(failure.context)};
  std::map<std::pair<StackId, const Kernel*>, std::size_t> sites;
  for (const PastLaunch* launch : model_.timeline.unfinished(failure.context)) {
    const auto [site, is_new] = sites.try_emplace({launch->stack, launch->kernel.get()}, fault.candidates.size());
    if (is_new) fault.candidates.push_back({launch, 0});
    ++fault.candidates[site->second].count;
  }

  const Verdict verdict = rules::host_pointer_after_fault(fault, evidence_);
  Finding finding = verdict ? *verdict : rules::device_fault(fault, failure, evidence_);
  const std::string code = status::name(failure.code, failure.call.api);
  finding.notes.push_back({failure.call.name.empty()
                               ? text("the launch faulted with {}; the program ended without waiting for it", code)
                               : text("the launch faulted; {} first returned that as {}", failure.call.name, code),
                           failure.call.stack});
  reporter_.report(finding);
}

}  // namespace cuvet
