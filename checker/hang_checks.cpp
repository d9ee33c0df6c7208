#include "checker/hang_checks.hpp"

namespace cuvet {
namespace {

// A pause is a hang only if it is this long, and this many times as long as any that the program has got over.
constexpr double shortest_hang = 1, longer_than_before = 2;
constexpr std::size_t most_others = 8;

}  // namespace

bool HangChecks::is_unfinished(const PastLaunch& launch) const {
  // Of a stream with no markers nothing is known.
  const auto marker = reached_.find(launch.stream);
  const auto excused = excused_.find(launch.stream);
  return marker != reached_.end() && marker->second < launch.sequence &&
         (excused == excused_.end() || marker->second >= excused->second) &&
         !state_.model.timeline.has_finished(launch.stream, launch.sequence) &&
         !state_.is_ruined(launch.stream.context);
}

void HangChecks::find_oldest(Sequence newest) {
  const Timeline& timeline = state_.model.timeline;
  if (oldest_ && is_unfinished(*oldest_)) return;
  oldest_.reset();
  // A stream's first marker may be yet to come, so the newest launch is looked at again.
  for (next_ = std::max(next_, timeline.oldest()); next_ <= newest; ++next_) {
    const PastLaunch& launch = timeline.at(next_);
    if (is_unfinished(launch)) {
      oldest_ = launch;
      oldest_kernel_ = launch.kernel->shared_from_this();
    }
    if (oldest_ || next_ == newest) return;
  }
}

void HangChecks::held_up(const Marker& marker) {
  while (!gates_.empty() && state_.evidence.world.has_passed(gates_.front().marker)) gates_.pop_front();
  gates_.push_back({marker, state_.model.timeline.now()});
}

bool HangChecks::is_held_up(Sequence launch) {
  std::erase_if(gates_, [this](const Gate& gate) { return state_.evidence.world.has_passed(gate.marker); });
  return !gates_.empty() && gates_.front().after < launch;
}

const PastLaunch* HangChecks::unfinished_named(const std::string& mangled_name) const {
  const Timeline& timeline = state_.model.timeline;
  for (Sequence number = std::max(next_, timeline.oldest()); number <= timeline.now(); ++number) {
    const PastLaunch& launch = timeline.at(number);
    if (launch.kernel->mangled_name == mangled_name && is_unfinished(launch)) return &launch;
  }
  return nullptr;
}

bool HangChecks::take_markers(const std::vector<event::StreamReached>& markers) {
  const Reached before = std::exchange(reached_, {});
  const Sequence launches_before = std::exchange(launches_at_last_look_, state_.model.timeline.now());
  bool has_advanced = false;
  for (const auto& [stream, launch] : markers) {
    reached_[stream] = launch;
    const auto known = before.find(stream);
    has_advanced |= launch > (known != before.end() ? known->second : launches_before);
  }
  return has_advanced;
}

HangVerdict HangChecks::review(const event::Progress& progress) {
  const std::optional<ExecutingLaunch>& executing = progress.executing;
  bool has_advanced = take_markers(progress.reached);
  find_oldest(std::min(progress.launches, state_.model.timeline.now()));

  std::uint64_t timed = 0;
  if (state_.options.dry_run) {
    if (executing && executing->number != excused_execution_) timed = executing->number;
    if (executing)
      has_advanced |= std::exchange(blocks_finished_, executing->blocks_finished) != executing->blocks_finished;
  } else if (oldest_ && !is_held_up(oldest_->sequence)) {
    timed = oldest_->sequence;
  }
  const bool is_new = timed != timed_ || timed == 0;
  if (is_new || has_advanced) {
    if (timed_ != 0) longest_pause_ = std::max(longest_pause_, progress.now - last_progress_);
    last_progress_ = progress.now;
  }
  if (is_new) began_ = progress.now;
  timed_ = timed;

  HangVerdict verdict{.is_busy = oldest_ || executing};
  if (timed == 0) return verdict;
  stuck_ = {.seconds = progress.now - began_,
            .past = executing ? std::nullopt : oldest_,
            .executing = executing,
            .launching = progress.launching,
            .waiting = progress.waiting};
  if (const PastLaunch* past = executing ? unfinished_named(executing->mangled_name) : nullptr) {
    stuck_.past = *past;
    stuck_kernel_ = past->kernel->shared_from_this();
  }
  if (state_.options.timeout > 0 && stuck_.seconds > state_.options.timeout)
    verdict.overdue = oldest_ ? oldest_->stream : Stream();
  // A kernel that serves the host runs for as long as the program likes, and the host does not wait for it.
  if (progress.waiting && progress.now - last_progress_ >= std::max(shortest_hang, longer_than_before * longest_pause_))
    verdict.if_ended = rules::hang(described(Until::process_ended), state_.evidence);
  return verdict;
}

std::vector<const PastLaunch*> HangChecks::running_nodes(const PastLaunch& first) const {
  const Timeline& timeline = state_.model.timeline;
  std::vector<const PastLaunch*> nodes;
  for (Sequence number = std::max(first.sequence, timeline.oldest()); number <= timeline.now(); ++number) {
    const PastLaunch& launch = timeline.at(number);
    if (launch.graph_launch == StackId::none || launch.stream != first.stream || launch.when != first.when) break;
    nodes.push_back(&launch);
  }
  return without_idle_nodes(nodes);
}

rules::StuckLaunch HangChecks::described(Until until) const {
  const Timeline& timeline = state_.model.timeline;
  rules::StuckLaunch stuck = stuck_;
  stuck.until = until;

  const std::vector<const PastLaunch*> nodes =
      stuck.past && !stuck.executing ? running_nodes(*stuck.past) : std::vector<const PastLaunch*>();
  if (!nodes.empty()) stuck.past = *nodes[0];
  stuck.graph_kernels = nodes.size();
  std::set<StackId> recordings;
  for (const PastLaunch* node : nodes) {
    if (nodes.size() > 1 && recordings.insert(node->stack).second && stuck.others.size() < most_others)
      stuck.others.push_back(node);
  }
  std::set<Stream> streams;
  if (stuck.past) streams.insert(stuck.past->stream);
  for (Sequence number = std::max(next_, timeline.oldest()); number <= timeline.now(); ++number) {
    const PastLaunch& launch = timeline.at(number);
    if (is_unfinished(launch) && streams.insert(launch.stream).second && stuck.others.size() < most_others)
      stuck.others.push_back(&launch);
  }
  return stuck;
}

FindingId HangChecks::report(Until until) {
  Reporter& reporter = state_.reporter;
  const rules::StuckLaunch stuck = described(until);
  const Finding found = rules::hang(stuck, state_.evidence);
  const FindingId id = reporter.draft(found);
  const Timeline& timeline = state_.model.timeline;
  const bool is_known = stuck.past && stuck.past->sequence >= timeline.oldest();
  const FindingId cause = is_known ? timeline.at(stuck.past->sequence).finding : FindingId::none;
  if (!reporter.is_of(Rule::barrier_divergence, cause) || !reporter.folds(cause, id)) return reporter.report(id);
  reporter.add_note(cause, {found.message});
  return cause;
}

bool HangChecks::time_out() { return state_.reporter.reported_level(report(Until::timeout)) == Level::error; }

void HangChecks::excuse() {
  if (oldest_) excused_[oldest_->stream] = oldest_->sequence;
  if (stuck_.executing) excused_execution_ = stuck_.executing->number;
}

void HangChecks::abandoned() {
  // The budget may have been all but spent when the launch began its short wait.
  const double enough = state_.options.execution_budget / 2.0;
  if (stuck_.executing && stuck_.executing->polls && stuck_.waiting && enough >= shortest_hang &&
      stuck_.seconds >= enough)
    report(Until::budget_spent);
  stuck_ = {};
}

void HangChecks::deadlocked(const ExecutingLaunch& launch) {
  Timeline& timeline = state_.model.timeline;
  Reporter& reporter = state_.reporter;
  for (const PastLaunch* past : timeline.unfinished(std::nullopt)) {
    if (past->kernel->mangled_name != launch.mangled_name) continue;
    const FindingId id =
        reporter.draft(rules::hang({.until = Until::deadlock, .past = *past, .executing = launch}, state_.evidence));
    if (!reporter.is_of(Rule::barrier_divergence, past->finding) || !reporter.folds(past->finding, id))
      timeline.at(past->sequence).finding = reporter.report(id);
    return;
  }
}

}  // namespace cuvet
