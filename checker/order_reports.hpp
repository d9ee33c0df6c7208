// Chooses the unordered pairs of work that are examined, and gives each missing wait one report.
#pragma once

#include <unordered_set>

#include "checker/state.hpp"
#include "rules/conflict.hpp"

namespace cuvet {

class OrderReports {
 public:
  explicit OrderReports(CheckerState& state) : state_(state) {}

  // Returns whether the pair is left to be examined. One that was examined before is settled at once.
  bool add_pair(const std::shared_ptr<const Operation>& earlier, const std::shared_ptr<const Operation>& later,
                const Allocation& buffer);
  std::vector<UnorderedPair> take_pairs() { return std::exchange(pairs_, {}); }
  // With `hold`, the finding waits until it is known that no flag orders the two.
  void examined(const UnorderedPair& pair, const rules::Examination& result, bool hold);

  // Counts work whose order cannot be judged.
  enum class Doubt : std::uint8_t { flags, many_uses, many_waits, large_graph, changing_graph };
  void cannot_judge(Doubt doubt);

  void publish_held();
  void withdraw_held();

 private:
  // Null once the launch's call site has had its share of rehearsals.
  std::shared_ptr<const Footprint> footprint_of(const Operation& launch);
  [[nodiscard]] bool follows_from_earlier_report(const UnorderedPair& pair, FindingId id) const;

  // The wait that a report asks for would order the stream's work up to a point.
  struct AskedWait {
    PointId until = PointId::none;
    FindingId finding = FindingId::none;
  };

  CheckerState& state_;
  std::vector<UnorderedPair> pairs_;
  std::unordered_map<std::uint64_t, std::shared_ptr<const Footprint>> footprints_;
  std::unordered_set<std::uint64_t> harmless_;  // pairs
  std::unordered_map<StackId, std::uint64_t> rehearsals_;
  std::map<std::pair<StackId, StackId>, unsigned> vain_searches_;
  std::unordered_map<StackId, FindingId> blamed_;
  std::map<std::pair<Stream, Stream>, AskedWait> asked_waits_;  // by the awaited stream and the waiting one
  std::set<FindingId> held_;
};

}  // namespace cuvet
