#include "checker/fault_checks.hpp"

#include "rules/rules.hpp"

namespace cuvet {
namespace {

using rules::Candidate;

// Past this many call sites, the rest are only listed.
constexpr std::size_t max_examined = 256;

std::vector<Candidate> candidates_among(const std::vector<const PastLaunch*>& unfinished, const Timeline& timeline) {
  std::vector<Candidate> candidates;
  std::map<std::tuple<StackId, const Kernel*, StackId, Stream>, std::size_t> sites;
  for (const PastLaunch* past : unfinished) {
    // With markers, each stream has only the launch that it was running.
    const Stream stream = timeline.is_marked() ? past->stream : Stream();
    const auto [site, is_new] =
        sites.try_emplace({past->stack, past->kernel, past->graph_launch, stream}, candidates.size());
    if (is_new) candidates.push_back({*past, timeline.launch_of(*past)});
    Candidate& candidate = candidates[site->second];
    ++candidate.count;
  }
  return candidates;
}

// The launches of one site may differ, so the oldest that carries a suspect stands for the site.
void find_suspects(std::vector<Candidate>& candidates, const std::vector<const PastLaunch*>& unfinished,
                   const Evidence& evidence) {
  const Timeline& timeline = evidence.model.timeline;
  const std::span examined = std::span(candidates).first(std::min(candidates.size(), max_examined));
  for (const PastLaunch* past : unfinished) {
    const auto site = std::find_if(examined.begin(), examined.end(), [&](const Candidate& c) {
      return c.past.stack == past->stack && c.past.kernel == past->kernel &&
             c.past.graph_launch == past->graph_launch && (!timeline.is_marked() || c.past.stream == past->stream);
    });
    if (site == examined.end() || !site->suspects.empty()) continue;
    const Launch launch = timeline.launch_of(*past);
    const Memory::AsOf as_of(evidence.model.memory, past->viewpoint());
    site->suspects = suspects_of(launch, past->when, evidence);
    if (!site->suspects.empty()) std::tie(site->past, site->launch) = std::tie(*past, launch);
  }
}

// What a fault would convict the launch of.
Verdict conviction(Candidate& candidate, int code, const Evidence& evidence) {
  const Launch& launch = candidate.launch;
  const std::optional<Flow>& flow = evidence.world.facts(*launch.kernel, launch.call.stack).flow;
  if (code != status::illegal_address) return {};
  const Memory::AsOf as_of(evidence.model.memory, candidate.past.viewpoint());
  if (flow && flow->uses_dynamic_shared && launch.configuration.shared == 0)
    return rules::missing_shared_memory_after_fault(candidate, evidence);

  // A null pointer is as often an option left out. Where the device reaches host memory, a host pointer is harmless.
  std::vector<Suspect>& suspects = candidate.suspects;
  const auto weight = [&evidence](const Suspect& s) {
    const bool can_fault =
        s.kind == Suspect::Kind::freed || (s.kind == Suspect::Kind::host && !evidence.world.device_reaches_host());
    return can_fault ? (s.typed ? 2 : 1) : 0;
  };
  std::stable_sort(suspects.begin(), suspects.end(),
                   [&](const Suspect& a, const Suspect& b) { return weight(a) > weight(b); });
  if (suspects.empty() || weight(suspects[0]) == 0) return {};
  return suspects[0].kind == Suspect::Kind::freed ? rules::dangling_pointer_after_fault(candidate, evidence)
                                                  : rules::host_pointer_after_fault(candidate, evidence);
}

Note symptom(const Failure& failure) {
  const std::string code = status::name(failure.code, failure.call.api);
  if (failure.call.name.empty())
    return {text("the launch faulted with {}; the program ended without waiting for it", code)};
  return {text("the launch faulted; the program first met that as {}, from this {}", code, failure.call.name),
          failure.call.stack};
}

// Of the findings about the unfinished launches, those that the fault may follow from.
std::vector<FindingId> possible_causes(const std::vector<const PastLaunch*>& unfinished, int code, bool is_one_site,
                                       const CheckerState& state) {
  // No bad address causes these.
  if (code == status::device_assert || code == status::mps_client_terminated || code == status::external_device)
    return {};
  std::vector<FindingId> causes;
  for (const PastLaunch* past : unfinished) {
    // An access that cannot fault itself may have given its kernel a wild index.
    const bool is_possible =
        code == status::launch_timeout
            ? state.reporter.is_of(Rule::barrier_divergence, past->finding) ||
                  state.reporter.is_of(Rule::hang, past->finding)
            : past->finding != FindingId::none && (is_one_site || state.may_fault.contains(past->finding));
    if (is_possible && std::find(causes.begin(), causes.end(), past->finding) == causes.end())
      causes.push_back(past->finding);
  }
  return causes;
}

// The one explanation that the candidates' arguments offer.
Verdict only_conviction(std::vector<Candidate>& candidates, int code, const Evidence& evidence) {
  if (candidates.size() > max_examined) return {};
  Verdict only;
  for (Candidate& candidate : candidates) {
    // A launch with a finding has had its say.
    Verdict verdict = candidate.past.finding == FindingId::none ? conviction(candidate, code, evidence) : std::nullopt;
    if (!verdict) continue;
    // Frameworks carry host addresses in most launches: a second explanation means that neither is known.
    if (only) return {};
    evidence.blame(*verdict, candidate.launch);
    if (candidate.past.graph_launch != StackId::none)
      verdict->notes.push_back({"the graph was launched here", candidate.past.graph_launch});
    only = std::move(verdict);
  }
  return only;
}

}  // namespace

void explain_fault(const Failure& failure, CheckerState& state) {
  const Timeline& timeline = state.model.timeline;
  Reporter& reporter = state.reporter;
  std::vector<const PastLaunch*> unfinished = timeline.unfinished(failure.context);
  if (unfinished.empty()) unfinished = timeline.unfinished(std::nullopt);
  // Without its stream's marker, it is not known which launch of a graph its own markers speak of.
  if (timeline.is_marked()) unfinished = without_idle_nodes(unfinished);
  std::vector<Candidate> candidates = candidates_among(unfinished, timeline);
  // No pointer makes an assert fail.
  if (failure.code != status::device_assert) find_suspects(candidates, unfinished, state.evidence);

  Finding fault = rules::device_fault(candidates, failure, state.evidence);
  fault.notes.push_back(symptom(failure));
  state.skipped_work.allow_for_fault(fault);
  const FindingId id = reporter.draft(fault);
  for (const FindingId cause : possible_causes(unfinished, failure.code, candidates.size() == 1, state)) {
    if (reporter.folds(cause, id)) return reporter.add_note(cause, symptom(failure));
  }
  if (Verdict verdict = only_conviction(candidates, failure.code, state.evidence)) {
    verdict->notes.push_back(symptom(failure));
    state.skipped_work.allow_for_fault(*verdict);
    if (reporter.covers(reporter.report(*verdict), id)) return;
  }
  reporter.report(id);
}

}  // namespace cuvet
