#include "checker/cublas_checks.hpp"

#include "rules/cublas.hpp"

namespace cuvet {
namespace {

// An earlier finding that the operand's follows from; none if there is none.
FindingId cause_of_operand(const rules::OperandFinding& found, FindingId id, const CheckerState& state) {
  if (found.freed != nullptr) return found.freed->finding;
  if (found.overrun != nullptr && found.overrun->contents != nullptr) return found.overrun->contents->too_small;
  return found.finding.rule == Rule::invalid_pointer ? state.failures.failed_allocation(id) : FindingId::none;
}

void judge_operands(const cublas::RoutineCall& call, CheckerState& state, ThreadState& thread) {
  for (rules::OperandFinding& found : rules::cublas_operands(call, state.evidence)) {
    if (found.finding.rule == Rule::invalid_pointer) state.skipped_work.allow_for_host_values(found.finding);
    const FindingId draft = state.reporter.draft(found.finding);
    const FindingId id = state.settle(draft, cause_of_operand(found, draft, state), status::success, thread);
    if (found.freed != nullptr) found.freed->finding = id;
    if (found.overrun != nullptr) state.model.memory.contents_of(*found.overrun).overrun = id;
    if (found.finding.level == Level::error) state.may_fault.insert(id);
    if (state.reporter.reported_level(id) >= state.reporter.reported_level(thread.cublas.finding))
      thread.cublas.finding = id;
  }
  if (state.options.dry_run && state.reporter.reported_level(thread.cublas.finding) == Level::error)
    state.simulated_cublas_mistake = thread.cublas.finding;
}

}  // namespace

void before_cublas(const cublas::RoutineCall& call, CheckerState& state, ThreadState& thread) {
  state.queues_more_work(thread);
  // A call that cuBLAS is about to refuse touches nothing.
  if (!state.is_ruined(call.context) && !rules::cublas_refusal(call)) judge_operands(call, state, thread);
}

void after_cublas(const cublas::RoutineCall& call, int result, CheckerState& state, ThreadState& thread) {
  if (state.is_ruined(call.context)) return;
  if (std::optional<rules::Reason> refusal = rules::cublas_refusal(call)) {
    if (result == status::success) judge_operands(call, state, thread);
    if (result == status::cublas_invalid_value) state.failures.explain(std::move(*refusal), thread);
  }
  if (result == status::success) state.failures.call_succeeded(call.call.stack);

  // If the call failed, that its outputs are left unwritten is a consequence.
  Memory& memory = state.model.memory;
  for (const cublas::Operand& operand : call.operands()) {
    if (!operand.is_written) continue;
    const Allocation* buffer = memory.find(operand.address);
    // A pointer that is mixed up may have been meant for any buffer.
    if (operand.is_array_of_pointers || thread.cublas.finding != FindingId::none) {
      memory.may_have_written_anything();
    } else if (buffer != nullptr) {
      memory.may_have_written(*buffer);
    }
  }
}

}  // namespace cuvet
