// Which instructions the threads of a block can be at together. A phase runs from a block barrier to the next.
//
// A read cannot race unless a write of its array shares a phase with it, and threads cannot meet at different barriers
// unless one phase leads to several.
#pragma once

#include <set>

#include "ptx/instrument/rewriting.hpp"

namespace cuvet::ptx::instrument {

class Phases {
 public:
  // `functions` are all that a kernel runs, itself last.
  explicit Phases(std::span<const Rewriting> functions);

  // Whether other threads may wait at another barrier while some wait at this one.
  [[nodiscard]] bool has_rival(const Instruction& barrier) const { return !are_known_ || rivals_.contains(&barrier); }

  // The accesses to shared memory that may happen at the same time as this one, and to the same array.
  struct Company {
    bool reads = false, writes = false, atomics = false;
  };
  [[nodiscard]] Company company_of(const Rewriting& function, const Instruction& instruction,
                                   const MemoryAccess& access) const;
  // Whether the array is anywhere written and read at the same time.
  [[nodiscard]] bool is_ever_mixed(const Rewriting& function, const MemoryAccess& access) const;

 private:
  using Array = const Variable*;  // null for dynamic shared memory, and for any array that is not known

  void find_phases(const Body& body);
  [[nodiscard]] std::vector<Index> phases_of(const Instruction& instruction) const;
  [[nodiscard]] Company company_in(Index phase, Array array) const;

  bool are_known_ = true;
  std::set<const Instruction*> rivals_;
  std::map<const Instruction*, std::vector<Index>> phases_;  // of the kernel's own instructions
  std::vector<std::map<Array, Company>> companies_{1};       // by phase
};

}  // namespace cuvet::ptx::instrument
