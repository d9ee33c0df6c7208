#include "checker/copy_checks.hpp"

#include "rules/rules.hpp"

namespace cuvet {
namespace {

const Allocation* allocation_of(const Side& side, const Memory& memory) {
  return side.claim != Claim::array ? memory.find(side.address) : nullptr;
}

// Frameworks copy and set device memory between their launches. No rule objects to that, if it also succeeds.
bool stays_inside_device_buffers(const Copy& copy, const Memory& memory) {
  const auto is_inside = [&](const Side& side) {
    const Allocation* buffer = side.claim == Claim::device ? memory.find(side.address) : nullptr;
    return buffer != nullptr && copy.extent(side) <= buffer->end() - side.address;
  };
  return is_inside(copy.to) && (!copy.from || is_inside(*copy.from));
}

// A copy that cublasSetMatrix makes goes by that name.
Copy as_written(Copy copy, const ThreadState& thread) {
  if (!thread.cublas.name.empty()) copy.call = {thread.cublas.name, Api::cublas, copy.call.stack, copy.call.kind};
  return copy;
}

// Follows the copies that cover a buffer piece by piece from its start.
void track(std::optional<PartialCopy>& partial, const Copy& copy, const Side& side, const Allocation& buffer,
           Reporter& reporter) {
  // A framework works out the size of a copy itself, and copies part of a tensor for each slice.
  if (buffer.is_tensor()) return;
  const Bytes offset = side.address - buffer.start, end = saturating_add(offset, copy.extent(side));
  if (partial && end <= partial->size) return;
  const bool continues = offset <= (partial ? partial->size : 0);
  if (partial) reporter.withdraw(std::exchange(partial, std::nullopt)->finding);
  if (continues && copy.is_linear() && end < buffer.size)
    partial = {copy.call.name, copy.call.stack, end, !copy.from, offset == 0};
}

}  // namespace

void CopyChecks::before(const Copy& made, ThreadState& thread) {
  const Copy copy = as_written(made, thread);
  state_.queues_more_work(thread);
  if (state_.is_ruined(copy.stream.context)) return;
  if (!copy.recorded) state_.model.timeline.stream_used(copy.stream);
  const Verdict verdict = rules::host_copy_overflow(copy, state_.evidence);
  // A copy that CUDA is about to refuse touches nothing, and the refusal is what the user needs explained.
  if (verdict && !rules::device_copy_overflow(copy, true, state_.evidence))
    thread.host_overflow = state_.reporter.report(*verdict);
}

void CopyChecks::judge(const Copy& copy, int result, ThreadState& thread) {
  const Evidence& evidence = state_.evidence;
  Reporter& reporter = state_.reporter;
  Memory& memory = state_.model.memory;
  const bool failed = result != status::success;

  const rules::FreedUse use = rules::dangling_copy(copy, evidence);
  state_.settle(use, result, thread);
  const Verdict direction = rules::copy_direction(copy, failed, evidence);
  if (direction) state_.settle(reporter.draft(*direction), thread.cublas.finding, result, thread);
  const Verdict overflow = rules::device_copy_overflow(copy, failed, evidence);
  if (overflow) {
    const FindingId id = reporter.draft(*overflow);
    state_.settle(id, result, thread);
    for (const Side* side : {&copy.to, copy.from ? &*copy.from : nullptr}) {
      const Allocation* buffer = side != nullptr ? allocation_of(*side, memory) : nullptr;
      if (buffer != nullptr && copy.extent(*side) > memory.room(*buffer, side->address))
        memory.contents_of(*buffer).too_small = id;
    }
  }
  if (use.verdict || direction || overflow) return;

  Verdict invalid = rules::invalid_copy(copy, result, evidence);
  if (!invalid) return;
  state_.skipped_work.allow_for_host_values(*invalid);
  const FindingId id = reporter.draft(*invalid);
  FindingId cause = state_.failures.failed_allocation(id);
  for (const Side* side : {&copy.to, copy.from ? &*copy.from : nullptr}) {
    const auto known = side != nullptr && side->claim != Claim::array ? state_.invalid_pointers.find(side->address)
                                                                      : state_.invalid_pointers.end();
    if (cause == FindingId::none && known != state_.invalid_pointers.end()) cause = known->second;
  }
  state_.settle(id, cause, result, thread);
}

void CopyChecks::after(const Copy& made, int result, Sequence began, ThreadState& thread) {
  const Copy copy = as_written(made, thread);
  const FindingId host_overflow = std::exchange(thread.host_overflow, FindingId::none);
  if (!state_.can_judge(result, copy.stream.context)) return;
  Memory& memory = state_.model.memory;
  const bool failed = result != status::success;
  if (failed || !stays_inside_device_buffers(copy, memory)) judge(copy, result, thread);
  const Allocation* target = allocation_of(copy.to, memory);
  if (failed) {
    const FindingId explanation = thread.failing.explanation;
    if (explanation == FindingId::none ? host_overflow != FindingId::none
                                       : state_.reporter.covers(host_overflow, explanation))
      thread.failing.is_reported = true;
    // That the target is left unwritten is a consequence. If the pointers are mixed up, any buffer may have been meant.
    if (target != nullptr) memory.may_have_written(*target);
    thread.failing.has_marked_targets = target != nullptr;
    return;
  }
  state_.failures.call_succeeded(copy.call.stack);
  if (copy.extent(copy.to) == 0) return;
  if (copy.recorded) state_.model.graphs.record(copy, memory.now());

  const Allocation* source = copy.from ? allocation_of(*copy.from, memory) : nullptr;
  if (target != nullptr) note_write(copy, *target, source);
  const bool to_host =
      target != nullptr ? target->is_on_host() : copy.to.claim == Claim::host || copy.to.claim == Claim::anywhere;
  if (source == nullptr || source->is_on_host() || !to_host || copy.recorded) return;
  // Only a blocking copy from the device to the host is sure to have waited for the launches before it.
  if (!copy.asynchronous) state_.model.timeline.stream_finished(copy.stream, began);
  note_download(copy, *source);
}

void CopyChecks::refused(const event::SymbolCopyRefused& copy, ThreadState& thread) {
  const Allocation* variable = state_.model.memory.find_host_symbol(copy.host_symbol, copy.context);
  if (variable == nullptr || variable->host_symbol != copy.host_symbol) return;
  // From an offset past the end, the copy is described as reaching that far from the last byte.
  const Bytes offset = std::min(copy.offset, variable->size - 1);
  const Side device{variable->start + offset, Claim::device}, other{copy.other_side};
  after({.call = copy.call,
         .to = copy.uploads ? device : other,
         .from = copy.uploads ? other : device,
         .width = saturating_add(copy.size, copy.offset - offset),
         .stream = {copy.context}},
        copy.result, 0, thread);
}

void CopyChecks::note_write(const Copy& copy, const Allocation& target, const Allocation* source) {
  Memory& memory = state_.model.memory;
  Contents& contents = memory.contents_of(target);
  // A graph's copy may run at any later time.
  if (copy.recorded) memory.expose(target);
  const Bytes offset = copy.to.address - target.start;

  // Pinned memory may still be filled in before an asynchronous copy runs.
  const bool from_host =
      copy.from && (source != nullptr ? source->is_on_host() && !copy.asynchronous
                                      : copy.from->claim == Claim::host || copy.from->claim == Claim::anywhere);
  const Blob bytes = from_host && copy.is_linear() && target.is_private() && !copy.recorded && !copy.source_read_later
                         ? state_.evidence.world.read(copy.from->address, std::min(copy.width, Upload::max_bytes))
                         : Blob();
  memory.write(target, offset, copy.extent(copy.to), bytes, copy.call.stack);
  if (target.is_private()) track(contents.partial, copy, copy.to, target, state_.reporter);
}

void CopyChecks::note_download(const Copy& copy, const Allocation& source) {
  Reporter& reporter = state_.reporter;
  state_.skipped_work.downloaded(source, state_.model.memory);
  if (const Verdict verdict = rules::uninitialized_copy(copy, source, state_.evidence)) {
    const FindingId id = reporter.draft(*verdict);
    reporter.count(id);
    if (state_.model.timeline.now() != 0) return reporter.publish(id);
    early_downloads_.insert(id);
    return;
  }
  if (!source.is_private() || source.contents == nullptr) return;
  std::optional<PartialCopy>& partial = source.contents->partial_download;
  track(partial, copy, *copy.from, source, reporter);
  // A buffer that was once fetched whole is being peeked at.
  if (!partial && copy.from->address == source.start) source.contents->was_downloaded = true;
  if (!partial || partial->finding != FindingId::none || partial->stack != copy.call.stack) return;
  Verdict verdict = rules::size_mismatch_by_type(*partial, source, state_.evidence);
  if (!verdict && partial->size == copy.width && !source.contents->was_downloaded)
    verdict = rules::short_download(copy, *partial, source, state_.evidence);
  if (verdict) partial->finding = reporter.hold(reporter.draft(*verdict));
}

}  // namespace cuvet
