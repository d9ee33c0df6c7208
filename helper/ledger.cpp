#include "helper/ledger.hpp"

#include "inspect/frames.hpp"

namespace cuvet {

std::string Ledger::name_of(FindingId id) const { return text("{}-{}", summary_.pid, static_cast<unsigned>(id)); }

const Mailbox::Tally& Ledger::tally(FindingId id) const { return mailbox_.tallies.at(static_cast<std::size_t>(id)); }

void Ledger::publish(FindingId id, Level level) {
  Entry& entry = entries_.at(id);
  if (level == Level::none || std::exchange(entry.decided, true)) return;
  if (options_.disabled.contains(entry.finding.rule)) return;
  ++(level == Level::error ? summary_.errors : level == Level::warning ? summary_.warnings : summary_.notes);
  const bool wanted =
      options_.show_notes || options_.fail_on == Level::note || options_.enabled.contains(entry.finding.rule);
  if (level == Level::note && !wanted) return;

  entry.finding.level = level;
  entry.written = true;
  outputs_.write(Report{name_of(id), summary_.pid, convert_stacks(entry.finding, user_frames)});
}

void Ledger::add_note(FindingId id, const BasicNote<Places>& note) {
  Entry& entry = entries_.at(id);
  entry.finding.notes.push_back(note);
  if (entry.written) outputs_.write(Update{name_of(id), tally(id).count, {{note.message, user_frames(note.stack)}}});
}

bool Ledger::finish(bool program_failed, const std::vector<KernelRow>& kernels) {
  for (const auto& [id, entry] : entries_) {
    publish(id, program_failed ? tally(id).on_failure : tally(id).on_success);
    if (entry.written && tally(id).count > 1) outputs_.write(Update{name_of(id), tally(id).count});
  }
  for (const KernelRow& row : kernels) outputs_.write(row);
  summary_.calls = mailbox_.calls;
  summary_.launches = mailbox_.launches;
  summary_.copies = mailbox_.copies;
  outputs_.write(summary_);
  return outputs_.fails();
}

}  // namespace cuvet
