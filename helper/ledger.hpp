// The findings of one watched process, from draft to summary. It works on after the process is gone.
#pragma once

#include "channel/mailbox.hpp"
#include "helper/outputs.hpp"
#include "inspect/address_space.hpp"

namespace cuvet {

class Ledger {
 public:
  Ledger(const Options& options, pid_t pid, const Mailbox& mailbox)
      : options_(options), mailbox_(mailbox), outputs_(options, pid), summary_{.pid = pid} {}

  void draft(FindingId id, BasicFinding<Places> finding) { entries_.try_emplace(id, Entry{std::move(finding)}); }
  void publish(FindingId id, Level level);
  void add_note(FindingId id, const BasicNote<Places>& note);
  void gap(const std::string& what, bool is_call) { (is_call ? summary_.unmodelled : summary_.gaps).insert(what); }

  // Writes what was undecided, the counts and the summary. Returns whether a finding reached --fail-on.
  bool finish(bool program_failed, const std::vector<KernelRow>& kernels);

 private:
  struct Entry {
    BasicFinding<Places> finding;
    bool decided = false;
    bool written = false;
  };

  [[nodiscard]] std::string name_of(FindingId id) const;
  [[nodiscard]] const Mailbox::Tally& tally(FindingId id) const;

  const Options& options_;
  const Mailbox& mailbox_;
  Outputs outputs_;
  Summary summary_;
  std::map<FindingId, Entry> entries_;
};

}  // namespace cuvet
