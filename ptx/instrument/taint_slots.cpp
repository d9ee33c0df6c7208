#include "ptx/instrument/taint_slots.hpp"

#include <queue>
#include <set>

namespace cuvet::ptx::instrument {
namespace {

struct Lifetime {
  std::size_t first = ~std::size_t{0}, last = 0;  // steps
  std::set<Index> set_in, needed_by;              // blocks that always set it, and those that read it before that

  void include(std::size_t step) { first = std::min(first, step), last = std::max(last, step); }
};

std::vector<Lifetime> lifetimes_of(const Body& body, std::span<const Step> steps) {
  std::vector<Lifetime> lifetimes(holder_of(static_cast<Index>(body.registers.size())));
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const Step& step = steps[at];
    for (const Holder source : step.from) {
      lifetimes[source].include(at);
      if (!lifetimes[source].set_in.contains(step.block)) lifetimes[source].needed_by.insert(step.block);
    }
    lifetimes[step.to].include(at);
    if (step.guard == abi::TaintStep::unguarded) lifetimes[step.to].set_in.insert(step.block);
  }
  const auto start_of = [&](Index block) {
    return static_cast<std::size_t>(std::ranges::lower_bound(steps, block, {}, &Step::block) - steps.begin());
  };
  for (Lifetime& lifetime : std::span(lifetimes).subspan(abi::TaintFrame::fixed_slots)) {
    for (std::vector<Index> open(lifetime.needed_by.begin(), lifetime.needed_by.end()); !open.empty();) {
      const Index block = open.back();
      open.pop_back();
      lifetime.include(start_of(block));
      for (const Index before : body.blocks[block].predecessors) {
        lifetime.include(start_of(before + 1));
        if (!lifetime.set_in.contains(before) && lifetime.needed_by.insert(before).second) open.push_back(before);
      }
    }
  }
  return lifetimes;
}

}  // namespace

// Linear scan.
std::vector<Index> slots_for(const Body& body, std::span<const Step> steps) {
  const std::vector<Lifetime> lifetimes = lifetimes_of(body, steps);
  std::vector<Holder> holders;
  for (Holder holder = abi::TaintFrame::fixed_slots; holder < lifetimes.size(); ++holder) {
    if (lifetimes[holder].first <= lifetimes[holder].last) holders.push_back(holder);
  }
  std::ranges::stable_sort(holders, {}, [&](Holder holder) { return lifetimes[holder].first; });

  std::vector<Index> slots(lifetimes.size(), clean);
  slots[scratch] = scratch;
  using Tenancy = std::pair<std::size_t, Index>;  // the last step, and the slot
  std::priority_queue<Tenancy, std::vector<Tenancy>, std::greater<>> in_use;
  for (Index count = abi::TaintFrame::fixed_slots; const Holder holder : holders) {
    const bool has_free_slot = !in_use.empty() && in_use.top().first < lifetimes[holder].first;
    slots[holder] = has_free_slot ? in_use.top().second : count++;
    if (has_free_slot) in_use.pop();
    in_use.emplace(lifetimes[holder].last, slots[holder]);
  }
  return slots;
}

}  // namespace cuvet::ptx::instrument
