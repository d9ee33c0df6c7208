#include "checker/checker.hpp"

#include "checker/fault_checks.hpp"
#include "checker/guard_checks.hpp"
#include "rules/unreadable_argument.hpp"

namespace cuvet {

Checker::Rehearsals Checker::before(const Launch& launch, ThreadState& thread) {
  async_.review_pending(launch.call);
  if (state_.options.thorough) order_.before(launch, thread);
  return launches_.before(launch, thread);
}

void Checker::rehearsed(const Launch& launch, Rehearsals rehearsals, ThreadState& thread) {
  for (RehearsalRequest& rehearsal : rehearsals) launches_.rehearsed(launch, std::move(rehearsal), thread);
}

Sequence Checker::after(const Launch& launch, int result, ThreadState& thread) {
  const Sequence sequence = launches_.after(launch, result, thread);
  if (result != status::success && !launch.arguments.empty()) order_.refused(thread);
  if (sequence != 0) launched();
  return sequence;
}

Checker::Rehearsals Checker::before(const GraphLaunch& launch, ThreadState& thread) {
  async_.review_pending(launch.call);
  if (state_.options.thorough) order_.before(launch, thread);
  return launches_.before(launch, thread);
}

void Checker::rehearsed(const GraphLaunch& launch, Rehearsals rehearsals, ThreadState&) {
  launches_.rehearsed(launch, std::move(rehearsals));
}

Checker::Launched Checker::after(const GraphLaunch& launch, int result, ThreadState& thread) {
  if (result != status::success) {
    order_.refused(thread);
    return {};
  }
  const GraphContents& contents = model_.graphs.contents(launch.executable);
  if (contents.runs_host_function) model_.has_host_functions = true;
  if (contents.signals || !contents.copies.empty()) async_.program_may_know_progress();
  const std::size_t kernels = launches_.after(launch);
  if (kernels != 0) launched();
  return {kernels, model_.timeline.last_launch(launch.stream)};
}

void Checker::launched() {
  copies_.process_launches();
  if (!state_.evidence.world.kernels_execute()) state_.skipped_work.skipped(state_.failures);
}

Sequence Checker::before(const Copy& copy, ThreadState& thread) {
  copies_.before(copy, thread);
  async_.review_pending(copy.call);
  if (state_.options.thorough) {
    async_.before_copy(copy);
    order_.before(copy, thread);
  }
  return now();
}

void Checker::after(const Copy& copy, int result, Sequence began, ThreadState& thread) {
  if (state_.options.thorough) result == status::success ? order_.copied(copy) : order_.refused(thread);
  copies_.after(copy, result, began, thread);
  threads_.decide_finished();
}

void Checker::on(const event::CopyRecorded& e, ThreadState&) {
  if (!e.copy.from) return;
  model_.graphs.keep_host_memory(e.copy, host_memory_at(*e.copy.from, e.source), host_memory_at(e.copy.to, e.target));
}

KeptHostMemory Checker::host_memory_at(const Side& side, std::shared_ptr<HostWatch> watch) const {
  const Allocation* buffer = side.claim != Claim::array ? model_.memory.find(side.address) : nullptr;
  if (buffer != nullptr && buffer->kind == Allocation::Kind::pinned)
    return {.pinned = std::make_shared<Allocation>(*buffer)};
  if (buffer != nullptr && !buffer->is_on_host()) return {};
  return {.watch = std::move(watch)};
}

// Memory.

void Checker::on(const event::Allocated& e, ThreadState&) {
  model_.memory.add(e.allocation);
  order_.allocated(e.allocation);
  state_.failures.allocation_succeeded(e.allocation.allocated_at);
}

void Checker::on(const event::AllocatedInOrder& e, ThreadState& thread) {
  if (state_.options.thorough) order_.allocated(e, thread);
}

void Checker::on(const event::AllocationRefused& e, ThreadState& thread) {
  event::AllocationRefused request = e;
  if (!thread.cublas.name.empty()) request.call.name = thread.cublas.name;
  state_.failures.ran_out_of_memory(rules::out_of_memory(request, state_.evidence), thread);
}

void Checker::on(const event::Freeing& e, ThreadState& thread) {
  async_.review_pending(e.call, e.start);
  if (state_.options.thorough) order_.freeing(e, thread);
  const Allocation* known = model_.memory.allocation_holding(e.start);
  thread.freed = known != nullptr && known->start == e.start && known->kind != Allocation::Kind::graph;
  if (thread.freed) model_.memory.free(e.start, e.call);
}

void Checker::on(const event::FreeRefused& e, ThreadState& thread) {
  if (std::exchange(thread.freed, false)) model_.memory.restore(e.start);
  const bool is_about_pointer = e.result == status::invalid_value || e.result == status::not_registered;
  if (!is_about_pointer || !state_.can_judge(e.result, Handle::none)) return;
  const rules::FreedUse use = rules::invalid_free(e.call, e.start, state_.evidence);
  const auto wild = state_.invalid_pointers.find(e.start);
  if (!use.verdict || wild == state_.invalid_pointers.end()) return state_.settle(use, e.result, thread);
  state_.settle(state_.reporter.draft(*use.verdict), wild->second, e.result, thread);
}

void Checker::on(const event::Unmapped& e, ThreadState&) { model_.memory.remove_range(e.start, e.size); }

void Checker::on(const event::TensorMade& e, ThreadState&) { model_.memory.add_tensor(e.tensor); }
void Checker::on(const event::TensorFreed& e, ThreadState&) { model_.memory.free_tensor(e.start, e.stack); }

void Checker::on(const event::ArgumentUnreadable& e, ThreadState& thread) {
  const Verdict verdict = rules::unreadable_argument(e, state_.evidence);
  // The call crashes or fails, and a failure is the consequence.
  if (verdict)
    thread.failing.is_reported = state_.reporter.reported_level(state_.reporter.report(*verdict)) == Level::error;
}

void Checker::on(const event::Exposed& e, ThreadState&) {
  if (const Allocation* known = model_.memory.find(e.address)) model_.memory.expose(*known);
}

void Checker::on(const event::UnknownWrite&, ThreadState&) { model_.memory.may_have_written_anything(); }

void Checker::on(const event::SymbolNamed& e, ThreadState&) {
  model_.memory.name_host_symbol(e.device_address, e.host_symbol);
}

void Checker::on(const event::SymbolCopyRefused& e, ThreadState& thread) { copies_.refused(e, thread); }

void Checker::on(const event::Destroyed& e, ThreadState&) {
  if (e.call.kind != CallKind::reset) report_leaks(e.owner);  // a reset is a way to free everything
  model_.memory.free_owned_by(e.owner, e.call);
  model_.timeline.context_finished(e.owner, now());
}

void Checker::on(const event::HostCrashed& e, ThreadState& thread) {
  if (const Verdict verdict = rules::device_pointer_on_host(e.address, e.writes, e.stack, state_.evidence))
    state_.settle(state_.reporter.draft(*verdict), thread.cublas.finding, status::success, thread);
}

void Checker::report_leaks(std::optional<Handle> context) {
  // After a fault nothing can be freed.
  if (!state_.options.enabled.contains(name_of(Rule::leak)) || !state_.faulted.empty()) return;
  for (const Finding& finding : rules::leak(context, state_.evidence)) state_.reporter.report(finding);
}

// The order of work.

void Checker::on(const event::StreamCreated& e, ThreadState&) { model_.timeline.stream_created(e.stream, e.blocking); }
void Checker::on(const event::StreamDestroyed& e, ThreadState&) { model_.timeline.stream_destroyed(e.stream); }
void Checker::on(const event::EventRecorded& e, ThreadState&) { model_.timeline.event_recorded(e.event, e.stream); }
void Checker::on(const event::ContextEventRecorded& e, ThreadState&) {
  model_.timeline.context_event_recorded(e.event, e.context);
}
void Checker::on(const event::EventDestroyed& e, ThreadState&) { model_.timeline.event_destroyed(e.event); }
void Checker::on(const event::StreamWaits& e, ThreadState&) { model_.timeline.stream_waits_for(e.stream, e.event); }
void Checker::on(const event::ContextWaits&, ThreadState&) { order_.forget_everything(); }
void Checker::on(const event::StreamWaitsForUnknown& e, ThreadState&) {
  if (state_.options.thorough) order_.waits_for_unknown(e.stream);
}

void Checker::on(const event::StreamSignals& e, ThreadState&) {
  if (e.runs_host_function) model_.has_host_functions = true;
  async_.program_may_know_progress();
  model_.timeline.stream_signals(e.stream);
}

Sequence Checker::on(const event::Waiting& e, ThreadState&) {
  async_.review_pending(e.call);
  return now();
}

void Checker::on(const event::StreamFinished& e, ThreadState&) {
  model_.timeline.stream_finished(e.stream, e.began);
  threads_.decide_finished();
}
void Checker::on(const event::ContextFinished& e, ThreadState&) {
  model_.timeline.context_finished(e.context, e.began);
  threads_.decide_finished();
}
void Checker::on(const event::EventFinished& e, ThreadState&) {
  model_.timeline.event_finished(e.event);
  threads_.decide_finished();
}
void Checker::on(const event::StreamReached& e, ThreadState&) { model_.timeline.stream_reached(e.stream, e.launch); }

// Graphs.

void Checker::on(const event::GraphInstantiated& e, ThreadState&) {
  model_.graphs.instantiate(e.executable, e.contents, e.call.stack);
  order_.allocated_unseen();
}
void Checker::on(const event::GraphUpdated& e, ThreadState&) {
  model_.graphs.update(e.executable, e.contents, e.call.stack);
}
void Checker::on(const event::NodeReplaced& e, ThreadState&) {
  model_.graphs.replace_node(e.executable, e.node, e.contents, e.call.stack);
}
void Checker::on(const event::NodeEnabled& e, ThreadState&) {
  model_.graphs.enable_node(e.executable, e.node, e.enabled);
}
void Checker::on(const event::GraphDestroyed& e, ThreadState&) {
  model_.graphs.destroy(e.executable);
  model_.timeline.event_destroyed(e.executable);
}

// Results.

void Checker::on(const event::TextureRefused& e, ThreadState& thread) {
  if (auto reason = rules::texture_refusal(e, state_.evidence)) state_.failures.explain(std::move(*reason), thread);
}

void Checker::on(const Failure& failure, ThreadState& thread) {
  const bool is_fault = status::is_sticky(failure.code);
  if (is_fault) threads_.decide_all();
  if (failure.code == status::illegal_address) accesses_.illegal_address_in(failure.context);
  const bool is_explained =
      failure.code == status::illegal_address && state_.simulated_cublas_mistake != FindingId::none;
  // The driver may pass one context's fault on to the others.
  if (is_fault && !is_explained && !state_.is_ruined(failure.context) && fault_codes_.insert(failure.code).second)
    explain_fault(failure, state_);
  if (is_fault) state_.faulted.insert(failure.context);
  if (state_.is_ruined(failure.context)) thread.failing.is_reported = true;

  // Whatever a failed call has left unwritten is its consequence.
  const CallKind kind = failure.call.kind;
  const bool writes = kind == CallKind::launch || kind == CallKind::graph_launch || kind == CallKind::copy;
  if (writes && !thread.failing.has_marked_targets) model_.memory.may_have_written_anything();
  state_.failures.failed(failure, thread);
}

void Checker::on(const event::Succeeded& e, ThreadState& thread) { state_.failures.succeeded(e.call, thread); }
void Checker::on(const event::LastErrorFetched& e, ThreadState& thread) { state_.failures.fetched(e, thread); }

void Checker::on(const event::WorkSkipped& e, ThreadState&) {
  if (e.was_polling) hangs_.abandoned();
  state_.skipped_work.skipped(state_.failures);
  e.is_library ? model_.memory.expose_everything() : model_.memory.lose_marks();
}

void Checker::on(const event::Exiting& e, ThreadState&) {
  threads_.decide_all();
  if (e.succeeded) report_leaks({});
}

// Instrumented kernels, markers and guard zones.

void Checker::on(const event::AccessFailed& e, ThreadState&) { accesses_.judge(e.access); }
void Checker::on(const event::CheckFailed& e, ThreadState&) { threads_.add(e.check); }
void Checker::on(const event::CopyMarked& e, ThreadState&) { async_.copy_queued(e.copy, e.marker); }
void Checker::on(const event::GuardOverwritten& e, ThreadState&) { report_guard_zone(e, state_); }

// Hangs.

HangVerdict Checker::on(const event::Progress& e, ThreadState&) { return hangs_.review(e); }
void Checker::on(const event::StreamHeldUp& e, ThreadState&) { hangs_.held_up(e.marker); }

void Checker::on(const event::Deadlocked& e, ThreadState&) {
  threads_.decide_all();
  hangs_.deadlocked(e.launch);
}

bool Checker::time_out(bool is_running) {
  if (is_running) threads_.decide_all();
  if (is_running && hangs_.time_out()) return true;
  hangs_.excuse();
  return false;
}

// Questions.

void Checker::find_bounds(const Launch& launch, std::span<const Address> pointers,
                          std::span<Memory::Bounds> bounds) const {
  Viewpoint viewpoint;
  if (launch.recorded) viewpoint.recorded = model_.graphs.recorded_when(launch);
  const Memory::AsOf as_of(model_.memory, viewpoint);
  for (std::size_t i = 0; i < pointers.size(); ++i) bounds[i] = model_.memory.bounds_of(pointers[i]);
}

bool Checker::knows(Address address) const {
  return model_.memory.find(address) != nullptr || model_.memory.find_freed(address) != nullptr;
}

bool Checker::touches_pinned_memory(const Copy& copy) const {
  const auto is_pinned = [this](const Side& side) {
    const Allocation* found = model_.memory.find(side.address);
    return found != nullptr && found->is_on_host();
  };
  return is_pinned(copy.to) || (copy.from && is_pinned(*copy.from));
}

std::vector<Address> Checker::buffers_written_since(Sequence since) const {
  std::vector<Address> buffers;
  for (const auto& [start, launches] : writers_since(since, model_)) buffers.push_back(start);
  return buffers;
}

}  // namespace cuvet
