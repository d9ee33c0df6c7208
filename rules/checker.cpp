#include "rules/checker.hpp"

#include "rules/fault_checks.hpp"

namespace cuvet {

void Checker::destroyed(Handle owner, const Call& call) {
  if (!contains(call.name, "Reset")) report_leaks(owner);  // a reset is a way to free everything
  model().memory.free_owned_by(owner, call);
  model().timeline.context_finished(owner, model().timeline.now());
}

void Checker::report_leaks(std::optional<Handle> context) {
  // After a fault nothing can be freed.
  if (!context_.options.enabled.contains("leak") || context_.faulted) return;
  for (const Finding& finding : rules::leak(context, context_.evidence)) context_.reporter.report(finding);
}

void Checker::free_refused(const Call& call, Address address, int result, ThreadState& thread) {
  if (context_.can_judge(result) && (result == status::invalid_value || result == status::not_registered)) {
    context_.settle(rules::invalid_free(call, address, context_.evidence), result, thread);
  }
}

void Checker::host_crashed(Address address, bool writes, StackId stack) {
  if (const Verdict verdict = rules::device_pointer_on_host(address, writes, stack, context_.evidence))
    context_.reporter.report(*verdict);
}

void Checker::failed(const Failure& failure, ThreadState& thread) {
  const bool first_fault = status::is_sticky(failure.code) && !context_.faulted;
  context_.faulted = context_.faulted || first_fault;
  // Every later failure is a consequence of the fault.
  if (context_.faulted) thread.reported = true;
  // So is whatever a failed call has left unwritten.
  if (failure.caller != Failure::Caller::library) model().memory.may_have_written_anything();
  context_.failures.failed(failure, thread);
  if (first_fault) explain_fault(failure, context_);
}

}  // namespace cuvet
