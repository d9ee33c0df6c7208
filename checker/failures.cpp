#include "checker/failures.hpp"

#include <algorithm>

#include "rules/rules.hpp"

namespace cuvet {
namespace {

// One late check may cover a few launches that failed alike. A loop that never looks is told while it runs.
constexpr unsigned max_unfetched_repeats = 1000;

// Nothing can succeed until the machine or the build changes.
bool is_environmental(int code) {
  return code == status::insufficient_driver || code == status::no_device || code == status::not_initialized ||
         code == status::no_kernel_image || code == status::unsupported_ptx;
}

bool follows_from(CallKind cause, int cause_code, const Failure& failure) {
  const int code = failure.code;
  if (is_environmental(cause_code) && code == cause_code) return true;
  if (code == status::cublas_not_initialized) return is_environmental(cause_code) || cause == CallKind::creation;
  if (cause == CallKind::allocation)
    return (failure.call.kind == CallKind::copy && code == status::invalid_value) ||
           code == status::cublas_mapping_error;
  return cause == CallKind::creation &&
         (code == status::invalid_handle || code == status::invalid_context ||
          (failure.call.kind == CallKind::graph_launch && code == status::invalid_value));
}

}  // namespace

bool Failures::is_consequence(const Failure& failure, FindingId id) const {
  return std::any_of(causes_.begin(), causes_.end(), [&](const auto& cause) {
    return follows_from(cause.second.first, cause.second.second, failure) && reporter_.covers(cause.first, id);
  });
}

FindingId Failures::failed_allocation(FindingId consequence) const {
  const auto found = std::find_if(causes_.begin(), causes_.end(), [&](const auto& cause) {
    return cause.second.first == CallKind::allocation && reporter_.covers(cause.first, consequence);
  });
  return found != causes_.end() ? found->first : FindingId::none;
}

void Failures::explain(rules::Reason reason, ThreadState& thread) {
  explained_[&thread] = {std::move(reason)};
  thread.failing.has_reason = true;
}

void Failures::ran_out_of_memory(Finding shortage, ThreadState& thread) {
  // Each shortage has figures of its own. A program that keeps running out gets those of its line's first one.
  constexpr std::size_t max_shortages = 256;
  const FindingId id = reporter_.draft(shortage, shortages_ < max_shortages ? std::to_string(++shortages_) : "");
  explain({std::move(shortage.details), std::move(shortage.help), std::move(shortage.notes)}, thread);
  explained_[&thread].shortage = id;
}

void Failures::may_end_over(FindingId shortage) {
  reporter_.withdraw(std::exchange(shortage_, shortage));
  if (shortage == FindingId::none) return;
  reporter_.count(shortage);
  reporter_.set_levels_at_exit(shortage, {Level::none, reporter_.level_of(shortage)});
}

void Failures::failed(const Failure& failure, ThreadState& thread) {
  const Call& call = failure.call;
  // cuBLAS deals with the failures of its own calls. What explains one will explain the status that it returns.
  if (!thread.cublas.name.empty() && call.api != Api::cublas) return;
  const ThreadState::Failing failing = std::exchange(thread.failing, {});
  const Explained* known = failing.has_reason ? &explained_.at(&thread) : nullptr;
  const FindingId shortage = known != nullptr ? known->shortage : FindingId::none;
  const bool sets_last_error = call.api == Api::runtime;
  if (sets_last_error && (failure.code != thread.unfetched || ++thread.unfetched_repeats > max_unfetched_repeats))
    lose_last_error(thread);
  const bool is_explained = failing.explanation != FindingId::none;
  if (failing.is_reported) return;
  if (failure.caller != Failure::Caller::program && shortage != FindingId::none) may_end_over(shortage);
  if (failure.caller != Failure::Caller::program && !is_explained) return;

  const std::optional<rules::Reason> reason = known != nullptr ? std::optional(known->reason) : std::nullopt;
  Pending pending{is_explained ? failing.explanation : reporter_.draft(rules::unchecked_error(failure, reason)),
                  is_explained,
                  failure.in_library,
                  call.kind == CallKind::launch,
                  {},
                  shortage};
  if (reporter_.covers(thread.cublas.finding, pending.id)) return;
  if (!is_explained && is_consequence(failure, pending.id)) {
    // The failure is not a new mistake, but fetching it still shows that the program looks.
    if (sets_last_error) thread.unfetched = failure.code;
    return;
  }
  // A program may fall back on the CPU where its kernels cannot run at all.
  if (call.kind == CallKind::launch && !is_environmental(failure.code)) {
    refused_kernels_[*(pending.kernel = failing.kernel)].insert(pending.id);
  } else if (is_explained) {
    refused_calls_[call.stack].insert(pending.id);
  }

  if (failure.caller != Failure::Caller::program) {
    // What the program made of the failure is out of sight.
    const Level level = reporter_.level_of(pending.id);
    const Level at_most = failure.caller == Failure::Caller::unseen_runtime ? Level::warning : Level::note;
    reporter_.count(pending.id);
    return reporter_.set_levels_at_exit(pending.id, {std::min(level, at_most), level});
  }
  // Code that cannot be followed may well check the result.
  if (world_.result_use(call.stack) != ResultUse::dropped) {
    reporter_.count(pending.id);
    return seen(pending);
  }

  unseen_.insert(reporter_.hold(pending.id));
  if (call.kind == CallKind::allocation || call.kind == CallKind::creation || is_environmental(failure.code))
    causes_.try_emplace(pending.id, call.kind, failure.code);
  if (!sets_last_error) return missed(pending.id);
  pending_[&thread].insert(pending);
  thread.unfetched = failure.code;
}

void Failures::seen(const Pending& pending) {
  const Level level = reporter_.level_of(pending.id);
  // A program that probes for the largest launch runs the kernel too. One that only prints the error does not.
  const bool never_ran = pending.kernel && !launched_kernels_.contains(*pending.kernel);
  const Level on_success = never_ran ? std::min(level, Level::warning) : Level::note;
  // If the program gives up over it, a rule's explanation is the error that it needs.
  reporter_.set_levels_at_exit(pending.id, {on_success, pending.is_explained ? level : on_success});
  if (missed_.contains(pending.id)) return;
  if (pending.shortage != FindingId::none) may_end_over(pending.shortage);
  unseen_.erase(pending.id);
  causes_.erase(pending.id);
}

void Failures::missed(FindingId id) {
  missed_.insert(id);
  reporter_.publish(id);
}

void Failures::succeeded(const Call& call, ThreadState& thread) {
  if (world_.result_use(call.stack) != ResultUse::dropped) return;
  const FindingId id = reporter_.draft(rules::unchecked_call(call));
  if (!call.is_runtime_launch()) return void(reporter_.report(id));
  unchecked_launches_[&thread].insert(reporter_.hold(id));
  thread.has_unchecked_launch = true;
}

void Failures::fetched(const event::LastErrorFetched& fetch, ThreadState& thread) {
  if (std::exchange(thread.has_unchecked_launch, false)) {
    for (const FindingId id : std::exchange(unchecked_launches_[&thread], {})) reporter_.withdraw(id);
  }
  // A library's own copy of the runtime has a last error of its own.
  if (fetch.code == status::success || fetch.code != thread.unfetched) return;
  for (const Pending& pending : std::exchange(pending_[&thread], {})) {
    // Thrust and CUB clear the last error, whoever caused it. And nothing else tells of a refused `<<<>>>`.
    const bool is_only_cleared =
        !pending.in_library &&
        (fetch.in_library || (pending.is_launch && world_.result_use(fetch.call.stack) == ResultUse::dropped));
    if (!is_only_cleared) {
      seen(pending);
      continue;
    }
    reporter_.add_note(pending.id, {text("{} cleared the error here, and the program never saw it",
                                         fetch.in_library ? "a library" : fetch.call.name),
                                    fetch.call.stack});
    missed(pending.id);
  }
  lose_last_error(thread);
}

void Failures::lose_last_error(ThreadState& thread) {
  // A new thread may have the address of one that ended with an error pending; nobody fetches that either.
  if (const auto lost = pending_.extract(&thread)) {
    for (const Pending& pending : lost.mapped()) missed(pending.id);
  }
  thread.unfetched = 0;
  thread.unfetched_repeats = 0;
}

void Failures::recovered(FindingId id) {
  if (!unseen_.contains(id)) reporter_.set_levels_at_exit(id, {Level::note, Level::note});
}

void Failures::launch_succeeded(const Kernel& kernel, bool is_first) {
  if (shortage_ != FindingId::none) may_end_over(FindingId::none);
  if (is_first) launched_kernels_.insert(kernel.handle);
  if (refused_kernels_.empty()) return;
  // A kernel that the runtime refused by itself has no handle, and may be this one.
  for (const Handle handle : {kernel.handle, Handle::none}) {
    if (const auto refused = refused_kernels_.extract(handle)) {
      for (const FindingId id : refused.mapped()) recovered(id);
    }
  }
}

void Failures::allocation_succeeded(StackId stack) {
  // An allocation elsewhere proves nothing: a program may make several before it looks at their results.
  if (shortage_ != FindingId::none && reporter_.stack_of(shortage_) == stack) may_end_over(FindingId::none);
}

void Failures::call_succeeded(StackId stack) {
  if (shortage_ != FindingId::none) may_end_over(FindingId::none);
  if (const auto refused = refused_calls_.extract(stack)) {
    for (const FindingId id : refused.mapped()) recovered(id);
  }
}

void Failures::excuse_calls() {
  may_end_over(FindingId::none);
  while (!refused_calls_.empty()) call_succeeded(refused_calls_.begin()->first);
}

}  // namespace cuvet
