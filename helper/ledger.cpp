#include "helper/ledger.hpp"

#include <cstring>

#include "binary/frames.hpp"
#include "common/job.hpp"
#include "report/render.hpp"

namespace cuvet {
namespace {

constexpr std::uint64_t most_written_of_a_level = 4096;

std::vector<std::string> command_of(pid_t pid, const Options& options) {
  const std::string line = read_file(text("/proc/{}/cmdline", pid));
  const std::vector<std::string_view> words = split(line, '\0');
  const std::vector<std::string> command(words.begin(), words.end());
  return options.full_command ? command : without_secrets(command, ".");
}

}  // namespace

Ledger::Ledger(const Options& options, pid_t pid, Mailbox& mailbox)
    : options_(options),
      mailbox_(mailbox),
      outputs_(options, pid),
      policy_(options),
      summary_{.pid = pid, .ranks = job_size(), .origin = {command_of(pid, options), host_name(), job_rank()}} {
  load_suppressions();
}

void Ledger::load_suppressions() {
  try {
    policy_.load();
  } catch (const UsageError& error) {
    // The launcher's copy may be out of this user's reach, or have been cleaned away. A bare preload runs on.
    const std::string lines = outputs_.launchers_suppressions();
    trim(lines).empty() ? say(error.what()) : policy_.load(lines, "the launcher's suppressions");
  }
}

std::string Ledger::name_of(FindingId id) const {
  // Ranks on different hosts may share a process id, and a file.
  const std::optional<unsigned> rank = summary_.origin.rank;
  return text("{}-{}{}", summary_.pid, static_cast<unsigned>(id), rank ? text("@{}", *rank) : "");
}

message::SetTally Ledger::tally(FindingId id) const {
  const Mailbox::Tally* shared = mailbox_.tally(static_cast<std::size_t>(id));
  if (shared == nullptr) return entries_.at(id).spilled;
  return {id, shared->count, {shared->on_success, shared->on_failure}};
}

bool Ledger::draft(FindingId id, BasicFinding<Places> finding, std::string pytest_current_test) {
  Entry& entry = entries_.try_emplace(id, Entry{std::move(finding), std::move(pytest_current_test)}).first->second;
  if (!policy_.suppressions().empty()) {
    const BasicFinding<Places>& f = entry.finding;
    entry.suppressed_by = policy_.matching(
        {.rule = f.rule, .stack = user_frames(f.stack), .message = {}, .kernel = f.kernel, .device = f.device});
  }
  return !entry.suppressed_by.empty();
}

void Ledger::write(const Record& record) {
  outputs_.write(record);
  // The process reads these at its exit, whether or not this helper is still there.
  if (const auto* report = std::get_if<Report>(&record)) {
    const Level level = report->finding.level;
    if (level == Level::error) mailbox_.verdict.has_error = true;
    if (options_.fail_on != Level::none && level >= options_.fail_on) mailbox_.verdict.fails = true;
  }
  if (outputs_.misses_a_launcher()) mailbox_.verdict.unheard = true;
}

bool Ledger::publish(FindingId id, Level found) {
  Entry& entry = entries_.at(id);
  if (found == Level::none || std::exchange(entry.decided, true)) return false;
  const Level level = entry.finding.level = chosen_level(options_, entry.finding.rule, found);
  if (level == Level::none) return false;
  if (is_hidden_note(options_, entry.finding.rule, found)) {
    ++summary_.notes;
    return false;
  }

  if (count_if_suppressed(entry.suppressed_by, summary_)) return false;
  ++(level == Level::error ? summary_.errors : level == Level::warning ? summary_.warnings : summary_.notes);
  if (++written_[level] > most_written_of_a_level) {
    summary_.gaps.add(Gap{text("where the {}s after the first {} of a process are", cuvet::name_of(level),
                               number(most_written_of_a_level)),
                          "mend or suppress those that are shown", entry.finding.rule, "finding"});
    return level == Level::error;
  }
  Report report{name_of(id), summary_.pid, convert_stacks(entry.finding, user_frames), summary_.origin};
  report.origin.test = test_name(entry.pytest_current_test, report.finding.stack);
  entry.written = true;
  write(report);
  return level == Level::error;
}

std::string Ledger::foresee(FindingId id, Level level) const {
  const Entry& entry = entries_.at(id);
  if (chosen_level(options_, entry.finding.rule, level) != Level::error || !entry.suppressed_by.empty()) return "";
  BasicFinding<Frames> finding = convert_stacks(entry.finding, user_frames);
  finding.level = Level::error;
  return title(finding);
}

void Ledger::add_note(FindingId id, const BasicNote<Places>& note) {
  Entry& entry = entries_.at(id);
  entry.finding.notes.push_back(note);
  if (entry.written)
    write(Update{name_of(id), tally(id).count, {{note.message, user_frames(note.stack), note.device}}});
}

void Ledger::end_test(const std::string& name) {
  for (auto& [id, entry] : entries_) {
    const message::SetTally now = tally(id);
    if (now.at_exit.on_success > Level::note) publish(id, now.at_exit.on_success);
    if (std::exchange(entry.count_at_last_test, now.count) != now.count && entry.written && !name.empty())
      write(Update{name_of(id), now.count, {}, name});
  }
}

void Ledger::sum_up(Mailbox::Ending ending) {
  std::uint64_t executed = 0;
  for (const Mailbox::Counts& counts : mailbox_.counts) {
    summary_.calls += counts.calls;
    summary_.launches += counts.launches;
    summary_.copies += counts.copies;
    summary_.instrumented_launches += counts.instrumented_launches;
    executed += counts.executed_launches;
  }
  if (options_.dry_run) summary_.executed_launches = executed;

  for (const auto& [id, gap] : gaps_) {
    const auto* count = mailbox_.gap_count(static_cast<std::size_t>(id));
    summary_.gaps.add(gap, count != nullptr ? count->load() : 1);
  }
  const std::vector<std::string>& command = summary_.origin.command;
  const std::string program(command.empty() ? "" : base_name(command.front()));
  if (const std::string_view why = mailbox_.why_stopped(); !why.empty()) {
    summary_.gaps.add(Gap{text("the rest of a process in which checking stopped: {}", why),
                          "run it again with --debug info, and report this as a fault of cuvet", program, "process"});
  }
  const bool died = ending == Mailbox::Ending::none;
  if (options_.ignore_program_status && (died || ending == Mailbox::Ending::failed))
    summary_.gaps.add(unfinished_program(program, died));
}

void Ledger::finish(Mailbox::Ending ending, const std::vector<KernelRow>& kernels) {
  const bool failed = ending == Mailbox::Ending::none || ending == Mailbox::Ending::failed;
  for (const auto& [id, entry] : entries_) {
    const message::SetTally last = tally(id);
    publish(id, failed ? last.at_exit.on_failure : last.at_exit.on_success);
    if (entry.written && last.count > 1) write(Update{name_of(id), last.count});
  }
  if (standing_by_ && mailbox_.is_stalled && ending != Mailbox::Ending::exec) {
    const FindingId id{static_cast<std::uint32_t>(entries_.size() + 1)};
    draft(id, std::move(standing_by_->finding), std::move(standing_by_->pytest_current_test));
    publish(id, Level::error);
  }
  for (const KernelRow& row : kernels) write(row);
  sum_up(ending);
  write(summary_);
  outputs_.conclude();
}

}  // namespace cuvet
