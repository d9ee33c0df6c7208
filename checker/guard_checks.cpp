#include "checker/guard_checks.hpp"

#include "model/pointer_arguments.hpp"

namespace cuvet {
namespace {

void add_writer(std::vector<const PastLaunch*>& writers, const PastLaunch* launch) {
  constexpr std::size_t max_blamed = 4;
  const auto is_same_site = [launch](const PastLaunch* other) { return other->stack == launch->stack; };
  if (writers.size() < max_blamed && std::none_of(writers.begin(), writers.end(), is_same_site))
    writers.push_back(launch);
}

}  // namespace

std::map<Address, std::vector<const PastLaunch*>> writers_since(Sequence since, const Model& model) {
  std::map<Address, std::vector<const PastLaunch*>> writers;
  std::map<const Kernel*, std::vector<Bytes>> words;
  for (const PastLaunch* past : model.timeline.newest_since(since)) {
    const auto [known, is_new] = words.try_emplace(past->kernel);
    if (is_new) known->second = words_written_through(*past->kernel);
    const Launch launch = model.timeline.launch_of(*past);
    for (const Bytes at : known->second) {
      if (const Allocation* buffer = model.memory.allocation_holding(word_at(launch.arguments, at)))
        add_writer(writers[buffer->start], past);
    }
  }
  return writers;
}

void report_guard_zone(const event::GuardOverwritten& damage, CheckerState& state) {
  const Allocation* buffer = state.model.memory.allocation_holding(damage.buffer);
  if (buffer == nullptr) return;
  const std::vector<const PastLaunch*> recent = state.model.timeline.newest_since(damage.since);
  std::vector<const PastLaunch*> writers = writers_since(damage.since, state.model)[damage.buffer];
  // It was reached through a pointer in device memory.
  for (const PastLaunch* past : writers.empty() ? recent : std::vector<const PastLaunch*>()) add_writer(writers, past);

  Reporter& reporter = state.reporter;
  const FindingId id = reporter.draft(
      rules::guard_overwritten(*buffer, damage.distance, damage.beyond_guard, writers, damage.seen_at, state.evidence));
  if (buffer->contents != nullptr &&
      (reporter.folds(buffer->contents->overrun, id) || reporter.folds(buffer->contents->too_small, id)))
    return;
  // An overflow may have run through several buffers, and a misread struct sends a kernel anywhere.
  for (const PastLaunch* past : recent) {
    const bool is_writer = std::find(writers.begin(), writers.end(), past) != writers.end();
    const bool explains = reporter.is_of(Rule::buffer_overflow, past->finding)
                              ? is_writer || damage.beyond_guard
                              : is_writer && reporter.is_of(Rule::struct_layout_mismatch, past->finding);
    if (explains && reporter.folds(past->finding, id)) return;
  }
  reporter.report(id);
}

}  // namespace cuvet
