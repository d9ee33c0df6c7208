#include "ptx/instrument/phases.hpp"

#include <numeric>

#include "ptx/instrument/synchronisation.hpp"

namespace cuvet::ptx::instrument {
namespace {

const Variable* array_of(const Rewriting& function, const MemoryAccess& access) {
  const Root root = function.provenance.of(access.base()).root;
  if (root.variable == nullptr || root.word || root.variable->is_dynamic_shared()) return nullptr;
  return &function.plan.definition(*root.variable);
}

}  // namespace

Phases::Phases(std::span<const Rewriting> functions) {
  are_known_ = std::ranges::none_of(functions.first(functions.size() - 1), [](const Rewriting& callee) {
    return std::ranges::any_of(callee.body.instructions, is_block_barrier);
  });
  if (are_known_) find_phases(functions.back().body);
  for (const Rewriting& function : functions) {
    for (const Instruction& instruction : function.body.instructions) {
      for (const MemoryAccess& access : function.accesses(instruction)) {
        if (!may_be_shared(access, function)) continue;
        for (const Index phase : phases_of(instruction)) {
          Company& company = companies_[phase][array_of(function, access)];
          (is_atomic(instruction) ? company.atomics : access.writes ? company.writes : company.reads) = true;
        }
      }
    }
  }
}

// A phase has the instructions at which it starts. Threads that meet at different __syncthreads are reported for that,
// but they may meet at different barriers of other kinds, which then start one phase.
void Phases::find_phases(const Body& body) {
  std::vector<std::vector<Index>> starts = {{0}};
  std::map<Index, std::size_t> phase_after;
  for (Index index = 0; index < body.instructions.size(); ++index) {
    if (!is_block_barrier(body.instructions[index])) continue;
    phase_after[index] = starts.size();
    starts.push_back({index + 1});
  }
  std::vector<Stretch> stretches(starts.size());
  for (bool has_merged = true; std::exchange(has_merged, false);) {
    for (std::size_t phase = 0; phase < starts.size(); ++phase) {
      const std::set<Index>& ends = (stretches[phase] = stretch_from(body, starts[phase])).barriers;
      if (std::ranges::all_of(ends, [&](Index end) { return is_syncthreads(body.instructions[end]); })) continue;
      const std::size_t kept = phase_after[*ends.begin()];
      for (const Index end : ends) {
        if (phase_after[end] == kept) continue;
        for (const Index start : std::exchange(starts[phase_after[end]], {})) {
          starts[kept].push_back(start);
          phase_after[start - 1] = kept;
        }
        has_merged = true;
      }
    }
  }
  companies_.resize(starts.size());
  for (Index phase = 0; phase < stretches.size(); ++phase) {
    const auto& [instructions, ends] = stretches[phase];
    for (const Index index : instructions) phases_[&body.instructions[index]].push_back(phase);
    for (const Index end : ends) {
      if (ends.size() > 1) rivals_.insert(&body.instructions[end]);
    }
  }
}

// A function that the kernel calls may run in any phase.
std::vector<Index> Phases::phases_of(const Instruction& instruction) const {
  if (const auto found = phases_.find(&instruction); found != phases_.end()) return found->second;
  std::vector<Index> all(companies_.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Phases::Company Phases::company_in(Index phase, Array array) const {
  Company all;
  for (const auto& [other, company] : companies_[phase]) {
    if (array != nullptr && other != nullptr && other != array) continue;
    all = {all.reads || company.reads, all.writes || company.writes, all.atomics || company.atomics};
  }
  return all;
}

Phases::Company Phases::company_of(const Rewriting& function, const Instruction& instruction,
                                   const MemoryAccess& access) const {
  Company all;
  for (const Index phase : phases_of(instruction)) {
    const Company company = company_in(phase, array_of(function, access));
    all = {all.reads || company.reads, all.writes || company.writes, all.atomics || company.atomics};
  }
  return all;
}

bool Phases::is_ever_mixed(const Rewriting& function, const MemoryAccess& access) const {
  for (Index phase = 0; phase < companies_.size(); ++phase) {
    const Company company = company_in(phase, array_of(function, access));
    if (company.reads && company.writes) return true;
  }
  return false;
}

}  // namespace cuvet::ptx::instrument
