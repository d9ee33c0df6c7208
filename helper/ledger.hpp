// The findings of one watched process, from draft to summary. It works on after the process is gone.
#pragma once

#include "binary/address_space.hpp"
#include "channel/mailbox.hpp"
#include "channel/messages.hpp"
#include "helper/outputs.hpp"
#include "report/policy.hpp"

namespace cuvet {

class Ledger {
 public:
  Ledger(const Options& options, pid_t pid, Mailbox& mailbox);

  // Returns whether a suppression matches it.
  bool draft(FindingId id, BasicFinding<Places> finding, std::string pytest_current_test);
  void stand_by(BasicFinding<Places> finding, std::string pytest_current_test) {
    standing_by_ = {std::move(finding), std::move(pytest_current_test)};
  }
  void set_tally(const message::SetTally& tally) { entries_.at(tally.id).spilled = tally; }
  // Returns whether it wrote an error.
  bool publish(FindingId id, Level level);
  // The title of the error that publishing would write; empty if it would write none.
  [[nodiscard]] std::string foresee(FindingId id, Level level) const;
  void add_note(FindingId id, const BasicNote<Places>& note);
  void add_gap(GapId id, const Gap& gap) { gaps_.try_emplace(id, gap); }
  void add_unmodelled(const std::string& call) { summary_.unmodelled.insert(call); }

  // `name` is empty for what ran outside any test.
  void end_test(const std::string& name);

  void set_replaying(bool replaying) { outputs_.set_muted(replaying); }

  // Writes what was undecided, the counts and the summary.
  void finish(Mailbox::Ending ending, const std::vector<KernelRow>& kernels);

 private:
  struct Entry {
    BasicFinding<Places> finding;
    std::string pytest_current_test;
    std::set<std::string> suppressed_by = {};
    message::SetTally spilled = {};
    std::uint64_t count_at_last_test = 0;
    bool decided = false;
    bool written = false;
  };

  [[nodiscard]] std::string name_of(FindingId id) const;
  [[nodiscard]] message::SetTally tally(FindingId id) const;
  void load_suppressions();
  void write(const Record& record);
  void sum_up(Mailbox::Ending ending);

  const Options& options_;
  Mailbox& mailbox_;
  Outputs outputs_;
  Policy policy_;
  Summary summary_;
  std::map<FindingId, Entry> entries_;
  std::optional<Entry> standing_by_;
  std::map<GapId, Gap> gaps_;
  std::map<Level, std::uint64_t> written_;
};

}  // namespace cuvet
