#include "checker/launch_checks.hpp"

#include "rules/dangling_host_memory.hpp"

namespace cuvet {
namespace {

Gap unjudged_launches(const LaunchSite& site, bool has_arguments, const KernelFacts& facts) {
  const std::string where = shorten(facts.signature.name);
  if (!facts.refusal.empty())
    return {"what kernels whose PTX cuvet cannot follow do with their arguments", "",
            text("{} ({})", where, facts.refusal), "launch"};
  if (!site.has_code) {
    return {"the accesses of kernels without PTX, unless they fault",
            "build your own with PTX: -arch=sm_NN, or -lineinfo", where, "launch"};
  }
  if (!has_arguments)
    return {"graph nodes whose arguments cuvet cannot follow", "run without --light", where, "launch"};
  return {"launches that differ from too many earlier ones of their line", "run without --light", where, "launch"};
}

}  // namespace

LaunchSite& LaunchChecks::site_of(const Launch& launch) {
  constexpr std::size_t max_sites = 100'000;
  const SiteKey key(launch.call.stack, launch.kernel);
  if (const auto known = sites_.find(key); known != sites_.end()) return known->second;
  const std::optional<Flow>& flow = state_.evidence.world.facts(*launch.kernel, launch.call.stack).flow;
  if (sites_.size() == max_sites) sites_.clear();
  return sites_.try_emplace(key, *launch.kernel, flow).first->second;
}

Judgement* LaunchChecks::judge(const Rehearsed& launch, std::uint64_t fingerprint, AccessChecks::Replay replay,
                               bool may_be_refused) {
  LaunchSite& site = site_of(launch.launch);
  std::optional<LaunchFindings> findings = accesses_.judge(launch, replay, may_be_refused);
  if (!findings) {
    site.forget(fingerprint);
    return nullptr;
  }
  // A buffer that the launch is wrong about tells nothing of its type.
  std::vector<BufferUse> buffers = findings->empty() ? buffer_uses(launch) : std::vector<BufferUse>();
  return &site.keep(fingerprint, {std::move(*findings), std::move(buffers)});
}

LaunchChecks::Rehearsals LaunchChecks::before(const Launch& launch, ThreadState& thread) {
  const Memory& memory = state_.model.memory;
  state_.queues_more_work(thread);
  ThreadState::Launching& launching = thread.launching = {.judged_at = memory.now()};
  if (launch.recorded || state_.is_ruined(launch.stream.context)) return {};
  LaunchSite& site = site_of(launch);
  if ((launching.is_repeat = site.repeats_last(launch, memory))) return {};

  const Fingerprint fingerprint = site.fingerprint_of(launch, memory);
  launching.fingerprint = fingerprint.whole();
  if (site.judgement(fingerprint.whole()) != nullptr || !site.admit(fingerprint)) return {};
  RehearsalRequest request{site.kernel, launch_input(launch, true, state_.evidence), 0, fingerprint.whole()};
  if (site.has_code) return {std::move(request)};
  rehearsed(launch, std::move(request), thread);
  return {};
}

void LaunchChecks::rehearsed(const Launch& launch, RehearsalRequest rehearsal, ThreadState& thread) {
  const Rehearsed rehearsed(launch, true, std::move(rehearsal.result), state_.evidence);
  thread.launching.seems_refused = judge(rehearsed, rehearsal.fingerprint, {}, true) == nullptr;
}

PastLaunch& LaunchChecks::record(LaunchSite& site, const Launch& launch, Judgement* judgement, bool is_judged) {
  Reporter& reporter = state_.reporter;
  const bool is_instrumented = launch.ticket != 0;
  state_.failures.launch_succeeded(*launch.kernel, !site.has_run);
  PastLaunch& past = state_.model.timeline.add(launch);
  past.when = state_.model.memory.now();
  past.is_first = !std::exchange(site.has_run, true);
  if (judgement != nullptr) {
    past.finding = judgement->findings.cause;
    for (const FindingId id : judgement->findings.certain) reporter.count(id);
    for (const FindingId id : judgement->findings.tentative) {
      if (!is_instrumented) reporter.report(id);
    }
  }
  // Where kernels are instrumented, the session tells why one that has PTX was not.
  if (!is_instrumented && (!is_judged || !site.has_code) &&
      (state_.options.light || !launch.kernel->facts->has_ptx())) {
    const bool has_arguments = launch.arguments.size() == launch.kernel->parameter_bytes();
    if (site.gap != GapId::none) {
      reporter.count(site.gap);
    } else {
      site.gap = reporter.gap(
          unjudged_launches(site, has_arguments, state_.evidence.world.facts(*launch.kernel, launch.call.stack)));
    }
  }
  if (state_.options.kernels) table_.add(launch, state_.evidence.world);
  return past;
}

Sequence LaunchChecks::after(const Launch& launch, int result, ThreadState& thread) {
  const ThreadState::Launching launching = std::exchange(thread.launching, {});
  Memory& memory = state_.model.memory;
  if (!state_.can_judge(result, launch.stream.context)) return 0;
  if (result != status::success) {
    refused(launch, result, thread);
    return 0;
  }
  if (launch.recorded) {
    state_.evidence.world.facts(*launch.kernel, launch.call.stack);  // while nvcc's launch stub is on the stack
    state_.failures.launch_succeeded(*launch.kernel, true);
    state_.model.graphs.record(launch, memory.now());
    return 0;
  }

  LaunchSite& site = site_of(launch);
  Judgement* judgement = launching.is_repeat ? nullptr
                         : launching.seems_refused
                             ? judge(Rehearsed(launch, memory.now(), state_.evidence), launching.fingerprint, {}, false)
                             : site.judgement(launching.fingerprint);
  PastLaunch& past = record(site, launch, judgement, launching.is_repeat || judgement != nullptr);
  if (thread.cublas.finding != FindingId::none) past.finding = thread.cublas.finding;
  const Sequence sequence = past.sequence;
  if (std::exchange(site.marked_writes, launch.marks_writes) != launch.marks_writes || !launching.is_repeat) {
    if (judgement != nullptr) record_buffer_uses(judgement->buffers, launch, state_);
    if (judgement != nullptr && judgement->findings.empty()) site.remember(launch, launching.judged_at);
    const bool writes_anywhere = site.writes_anywhere || (judgement != nullptr && judgement->findings.writes_astray);
    writes_anywhere ? memory.may_have_written_anything(writes_of(launch)) : note_writes(site.pointers, launch, memory);
  }
  if (times_launches_) time(site, launch);
  return sequence;
}

void LaunchChecks::refused(const Launch& launch, int result, ThreadState& thread) {
  thread.failing.kernel = launch.kernel->handle;
  // That its outputs are left unwritten is a consequence.
  if (!launch.arguments.empty() && !site_of(launch).writes_anywhere) {
    Launch unmarked = launch;
    unmarked.marks_writes = false;
    note_writes(site_of(launch).pointers, unmarked, state_.model.memory);
    thread.failing.has_marked_targets = true;
  }
  Verdict verdict = rules::launch_limit(launch, state_.evidence);
  if (!verdict) verdict = rules::argument_layout_mismatch(launch, state_.evidence);
  if (!verdict) return;
  if (launch.configuration.grid.volume() == 0) state_.skipped_work.allow_for_host_values(*verdict);
  state_.evidence.blame(*verdict, launch);
  state_.settle(state_.reporter.draft(*verdict), result, thread);
}

void LaunchChecks::time(LaunchSite& site, const Launch& launch) {
  rules::Pace& pace = site.pace;
  pace.quickest = std::min(pace.quickest, launch.microseconds);
  const bool slow = launch.microseconds > 10 * pace.quickest + 20;
  if (state_.model.timeline.queued(launch.stream) < 256) pace.slow_launches = 0;
  if (slow) ++pace.slow_launches;
  if (Verdict verdict = slow ? rules::launch_queue_full(launch, pace, state_.evidence) : std::nullopt) {
    state_.evidence.blame(*verdict, launch);
    state_.reporter.report(*verdict);
  }
}

void LaunchChecks::judge_copy_node(const GraphCopy& node, const GraphLaunch& graph, ThreadState& thread) {
  const Memory::AsOf as_of(state_.model.memory, {.recorded = node.recorded.when});
  Copy copy = node.copy;
  copy.call = {copy.from ? "a graph's copy" : "a graph's memset", graph.call.api, graph.call.stack};
  rules::FreedUse use = rules::dangling_copy(copy, state_.evidence);
  if (!use.verdict) {
    if (const Verdict verdict = rules::dangling_host_memory(node, graph.call, state_.evidence))
      state_.reporter.report(*verdict);
    return;
  }
  use.verdict->notes.insert(use.verdict->notes.begin(),
                            {"the graph keeps the address that it was recorded with, here", node.recorded.stack});
  use.verdict->help = rules::graph_buffer_advice;
  state_.settle(use, status::success, thread);
}

LaunchChecks::Rehearsals LaunchChecks::before(const GraphLaunch& graph, ThreadState& thread) {
  state_.queues_more_work(thread);
  if (state_.is_ruined(graph.stream.context)) return {};
  const Memory& memory = state_.model.memory;
  const GraphContents& contents = state_.model.graphs.contents(graph.executable);
  for (const GraphCopy& node : contents.copies) {
    if (node.enabled) judge_copy_node(node, graph, thread);
  }

  Rehearsals wanted;
  for (std::size_t index = 0; index < contents.kernels.size(); ++index) {
    const GraphKernel& node = contents.kernels[index];
    if (!node.enabled || node.device_updatable || node.judged_at > memory.last_change()) continue;
    const Launch launch = launch_of(node, graph);
    const Memory::AsOf as_of(memory, {.recorded = node.recorded.when});
    LaunchSite& site = site_of(launch);
    const Fingerprint fingerprint = site.fingerprint_of(launch, memory);
    node.fingerprint = fingerprint.whole();
    node.judged_at = memory.last_change() + 1;
    if (site.judgement(node.fingerprint) != nullptr || !site.admit(fingerprint)) continue;
    // Earlier nodes may change memory before this one runs.
    if (site.has_code) {
      wanted.push_back({site.kernel, launch_input(launch, false, state_.evidence), index, node.fingerprint});
    } else {
      judge(Rehearsed(launch, memory.now(), state_.evidence), node.fingerprint, {graph.call.stack, node.recorded.when},
            false);
    }
  }
  return wanted;
}

void LaunchChecks::rehearsed(const GraphLaunch& graph, Rehearsals rehearsals) {
  const std::vector<GraphKernel>& nodes = state_.model.graphs.contents(graph.executable).kernels;
  for (RehearsalRequest& rehearsal : rehearsals) {
    // Another thread may have changed the graph meanwhile.
    if (rehearsal.index >= nodes.size() || nodes[rehearsal.index].fingerprint != rehearsal.fingerprint) continue;
    const GraphKernel& node = nodes[rehearsal.index];
    const Launch launch = launch_of(node, graph);
    const Memory::AsOf as_of(state_.model.memory, {.recorded = node.recorded.when});
    // What the buffers lack now, a copy node or an earlier kernel may provide.
    for (RehearsedAccess& access : rehearsal.result.accesses) access.reads_initial = false;
    judge(Rehearsed(launch, false, std::move(rehearsal.result), state_.evidence), node.fingerprint,
          {graph.call.stack, node.recorded.when}, false);
  }
}

std::size_t LaunchChecks::after(const GraphLaunch& graph) {
  Timeline& timeline = state_.model.timeline;
  const GraphContents& contents = state_.model.graphs.contents(graph.executable);
  // Its nodes run in an order of their own, and not all of them are kernels.
  state_.model.memory.may_have_written_anything();
  timeline.stream_used(graph.stream);
  // An event node may lie anywhere in the graph. So the event is only sure to follow the stream's earlier work, and
  // may follow all the graph's.
  for (const GraphEvent& node : contents.recorded_events) timeline.event_recorded(node.event, graph.stream);
  for (const GraphEvent& node : contents.awaited_events) timeline.stream_waits_for(graph.stream, node.event);

  std::size_t count = 0;
  for (const GraphKernel& node : contents.kernels) {
    if (!node.enabled) continue;
    ++count;
    const Launch launch = launch_of(node, graph);
    LaunchSite& site = site_of(launch);
    Judgement* judgement = node.device_updatable ? nullptr : site.judgement(node.fingerprint);
    PastLaunch& past = record(site, launch, judgement, judgement != nullptr);
    past.graph_launch = graph.call.stack;
    past.recorded_when = node.recorded.when;
    past.node = node.node;
    past.progress = contents.progress;
    if (judgement != nullptr) record_buffer_uses(judgement->buffers, launch, state_);
  }
  if (contents.signals || contents.runs_host_function || !contents.recorded_events.empty())
    timeline.stream_signals(graph.stream);
  return count;
}

}  // namespace cuvet
