// One mistake gives one report: repeats of a rule at one stack are counted.
#pragma once

#include <map>
#include <set>

#include "model/finding.hpp"

namespace cuvet {

class Reporter {
 public:
  // A suppressed cause hides nothing, so a run that writes suppressions must report consequences too.
  Reporter(Sink& sink, bool writes_suppressions) : sink_(sink), writes_suppressions_(writes_suppressions) {}

  // Keeps the finding, and neither counts nor writes it. A repeat returns the first one's id. `subject` tells apart the
  // mistakes of one call.
  FindingId draft(const Finding& finding, const std::string& subject = "");
  void count(FindingId id) { sink_.count(id); }
  void publish(FindingId id);
  // Counts one more and publishes.
  FindingId report(FindingId id);
  FindingId report(const Finding& finding) { return report(draft(finding)); }

  // Counts one more. It is written when the program ends, unless something else is decided first.
  FindingId hold(FindingId id);
  void withdraw(FindingId id) { set_levels_at_exit(id, {}); }
  void set_levels_at_exit(FindingId id, LevelsAtExit at_exit);
  // A finding gets each note once, and only a few in all.
  void add_note(FindingId id, const Note& note);

  // The level that the rule gave, and the one that the user's options and suppressions leave.
  [[nodiscard]] Level level_of(FindingId id) const {
    return id == FindingId::none ? Level::none : entries_.at(id).level;
  }
  [[nodiscard]] StackId stack_of(FindingId id) const { return entries_.at(id).stack; }
  [[nodiscard]] Level reported_level(FindingId id) const;
  [[nodiscard]] bool is_of(Rule rule, FindingId id) const {
    return id != FindingId::none && entries_.at(id).rule == rule;
  }

  // Whether the user is to hear of `cause`, as things stand, at the level of `consequence` or above.
  [[nodiscard]] bool covers(FindingId cause, FindingId consequence) const;
  // The same, and if so the cause is published: having had a consequence, it can no longer be withdrawn.
  bool folds(FindingId cause, FindingId consequence);

  GapId gap(const Gap& gap) { return sink_.gap(gap); }
  void count(GapId id) { sink_.count(id); }

 private:
  struct Entry {
    Rule rule;
    Level level;
    StackId stack;
    bool published = false;
    bool held = false;
    std::set<std::pair<std::string, StackId>> notes = {};
  };

  // The same finding about the same call, at another level. A warning that is held gives way to such an error.
  [[nodiscard]] FindingId at_level(FindingId id, Level level) const;

  Sink& sink_;
  const bool writes_suppressions_;
  std::map<std::tuple<Rule, Level, StackId, std::string>, FindingId> ids_;
  std::map<FindingId, Entry> entries_;
};

}  // namespace cuvet
