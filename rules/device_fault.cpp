#include "rules/rules.hpp"

namespace cuvet::rules {
namespace {

constexpr std::size_t max_listed = 12;

std::vector<std::string> signs_against(const Candidate& candidate, const Evidence& evidence) {
  std::vector<std::string> found;
  for (const Suspect& suspect : candidate.suspects) {
    if (suspect.kind == Suspect::Kind::host && evidence.world.device_reaches_host()) continue;
    found.push_back(suspect.name.text + (suspect.kind == Suspect::Kind::null    ? " is null"
                                         : suspect.kind == Suspect::Kind::freed ? " was freed"
                                         : suspect.typed                        ? " points to host memory"
                                                                                : " looks like a host address"));
  }
  return found;
}

// What has worked before is less likely to be the cause than what is new; and what is odd, more.
int likelihood(const Candidate& c) {
  const bool typed = std::any_of(c.suspects.begin(), c.suspects.end(), [](const Suspect& s) { return s.typed; });
  return (typed ? 4 : 0) + (c.past.is_first ? 2 : 0);
}

std::string advice_for(int code) {
  if (code == status::device_assert) return "the assert's own message, on stderr, gives its line and thread";
  if (code == status::illegal_address || code == status::misaligned_address)
    return "a build with PTX and -lineinfo, run without --light, gives the line of a bad access";
  constexpr int illegal_instruction = 715;
  if (code == illegal_instruction) return "run with --thorough, which checks warp masks and barriers";
  return text("`cuvet --explain {}` says what causes this error", code);
}

std::string summary(const Candidate& c) {
  const std::string launch = text("{} on {}", describe(c.past.configuration), describe(c.past.stream));
  return c.count > 1 ? text("one of {} unfinished launches from this line, such as {}", number(c.count), launch)
                     : text("{}, launch {} of the process", launch, number(c.past.sequence));
}

// Those whose machine code has an assert come first. Where markers say what was running, no other is a candidate.
void prefer_asserting(std::vector<Candidate>& candidates, const Evidence& evidence) {
  std::map<const Kernel*, bool> known;
  const auto others = std::stable_partition(candidates.begin(), candidates.end(), [&](const Candidate& c) {
    const auto [entry, is_new] = known.try_emplace(c.past.kernel);
    if (is_new) entry->second = evidence.world.may_assert(*c.past.kernel);
    return entry->second;
  });
  if (evidence.model.timeline.is_marked() && others != candidates.begin()) candidates.erase(others, candidates.end());
}

void name_the_launch(Finding& finding, const Candidate& c, const std::string& what, const Evidence& evidence) {
  const std::string kernel = evidence.kernel_name(*c.past.kernel, c.past.stack);
  finding.stack = c.past.stack;
  evidence.blame(finding, c.launch);
  finding.message = text("{} {}", kernel, what);
  finding.details = signs_against(c, evidence);
  finding.details.insert(finding.details.begin(), summary(c));
  if (c.past.graph_launch != StackId::none) {
    finding.notes.push_back(
        {text("that is where {} was recorded; its graph was launched here", kernel), c.past.graph_launch});
  }
}

// The finding stays at the call that met the fault, unless markers or a graph give it a better place.
void list_candidates(Finding& finding, const std::vector<Candidate>& candidates, const Evidence& evidence) {
  const StackId graph = candidates[0].past.graph_launch;
  const bool is_one_graph = graph != StackId::none && std::ranges::all_of(candidates, [graph](const Candidate& c) {
                              return c.past.graph_launch == graph;
                            });
  if (is_one_graph) finding.stack = graph;
  // Markers leave one launch in each stream, and the later ones may have been made after the fault.
  if (!is_one_graph && evidence.model.timeline.is_marked()) {
    const Candidate& oldest = *std::ranges::min_element(candidates, {}, [](auto& c) { return c.past.sequence; });
    finding.stack = oldest.past.stack;
    finding.details = {"several streams were busy, and this launch is the oldest: " + summary(oldest)};
  }
  finding.message += text("; cuvet cannot tell which of {} {}", number(candidates.size()),
                          is_one_graph ? "in this graph" : "that had not finished");
  for (const Candidate& c : std::span(candidates).first(std::min(candidates.size(), max_listed))) {
    const std::vector<std::string> odd = signs_against(c, evidence);
    finding.notes.push_back(
        {text("{}{}{}{}, {}", candidate_prefix, evidence.kernel_name(*c.past.kernel, c.past.stack),
              c.count > 1 ? text(" ({} launches)", number(c.count)) : "", odd.empty() ? "" : ", whose " + odd[0],
              c.past.graph_launch != StackId::none ? "recorded" : "launched"),
         c.past.stack});
  }
  if (candidates.size() > max_listed)
    finding.notes.push_back({text("or one of {} more", number(candidates.size() - max_listed))});
}

}  // namespace

Finding device_fault(std::vector<Candidate> candidates, const Failure& failure, const Evidence& evidence) {
  const bool is_assert = failure.code == status::device_assert;
  const std::string what =
      is_assert ? "failed a device-side assert" : "faulted with " + status::name(failure.code, failure.call.api);
  Finding finding{.rule = Rule::device_fault,
                  .stack = failure.call.stack,
                  .message = "a kernel " + what,
                  .help = advice_for(failure.code)};
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return likelihood(a) > likelihood(b); });

  if (is_assert && candidates.size() > 1) prefer_asserting(candidates, evidence);
  const bool is_one_site = std::ranges::all_of(candidates, [&candidates](const Candidate& c) {
    const PastLaunch& first = candidates[0].past;
    return c.past.stack == first.stack && c.past.kernel == first.kernel && c.past.graph_launch == first.graph_launch;
  });
  if (!is_one_site) {
    list_candidates(finding, candidates, evidence);
  } else if (!candidates.empty()) {
    name_the_launch(finding, candidates[0], what, evidence);
    if (candidates.size() > 1)
      finding.details.push_back(
          text("or one from the same line on {}", counted(candidates.size() - 1, "other stream")));
  }
  if (candidates.empty())
    finding.details.emplace_back(
        "every launch that cuvet saw had finished: the kernel came from a call that it does not model");
  if (evidence.model.timeline.lost_unfinished(failure.context)) {
    finding.notes.push_back({text("older launches had not finished either: only the last {} are remembered",
                                  number(LaunchHistory::capacity))});
  }
  const bool several = candidates.size() > 1 || (!candidates.empty() && candidates[0].count > 1);
  if (several && !evidence.model.timeline.is_marked())
    finding.notes.push_back({"without --light, cuvet narrows this to one launch"});
  return finding;
}

}  // namespace cuvet::rules
