#include "rules/checker.hpp"

#include "rules/fault_checks.hpp"

namespace cuvet {

void Checker::destroyed(Handle owner, const Call& call) {
  model().memory.free_owned_by(owner, call);
  model().timeline.context_finished(owner, model().timeline.now());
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
