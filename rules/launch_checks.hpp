// Asks the rules about each launch. A launch is rehearsed only when its call site has not made one like it before.
#pragma once

#include <functional>
#include <unordered_map>

#include "model/reach.hpp"
#include "rules/context.hpp"
#include "rules/rehearsed.hpp"

namespace cuvet {

// The rules that judge a launch by what it certainly does, in order of precedence.
Verdict judge_rehearsal(const Rehearsed& launch);

class LaunchChecks {
 public:
  explicit LaunchChecks(Context& context) : context_(context) {}

  // `recorded` launches go into a graph, and are judged when that is launched.
  void launched(const Launch& launch, int result, bool recorded, ThreadState& thread);
  // Returns the number of kernels in the graph.
  std::size_t graph_launched(Handle executable, const Call& call, Stream stream);

 private:
  struct Site {
    std::shared_ptr<const Kernel> kernel;
    std::vector<Root> roots;
    bool writes_anywhere;
    std::vector<std::pair<std::uint64_t, FindingId>> verdicts = {};  // by fingerprint
  };
  struct SiteHash {
    std::size_t operator()(const std::pair<StackId, const Kernel*>& key) const {
      return std::hash<const Kernel*>()(key.second) * 31 + static_cast<std::size_t>(key.first);
    }
  };

  Site& site_of(const Launch& launch);
  // `adjust` may change a finding before it is reported.
  FindingId judge(Site& site, const Launch& launch, bool is_now, const std::function<void(Finding&)>& adjust);
  void learn_types(const Rehearsed& launch);

  Context& context_;
  std::unordered_map<std::pair<StackId, const Kernel*>, Site, SiteHash> sites_;
};

}  // namespace cuvet
