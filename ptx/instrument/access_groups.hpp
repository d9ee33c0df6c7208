#pragma once

#include "ptx/instrument/preview.hpp"

namespace cuvet::ptx::instrument {

// Accesses of one basic block that have the same guard, and lie fixed distances apart. One check covers them all.
struct Group {
  struct Member {
    Index instruction;
    MemoryAccess access;
    std::int64_t offset;  // from the base of the first member
  };

  std::vector<Member> members;
  std::int64_t begin = 0, end = 0;  // from the base
  // The members are aligned if the base plus `aligned_offset` is a multiple of `alignment`.
  std::int64_t aligned_offset = 0, alignment = 1;

  [[nodiscard]] const MemoryAccess& access() const { return members.front().access; }
  [[nodiscard]] Index first() const { return members.front().instruction; }

  void add(const Member& member) {
    const std::int64_t last = member.offset + static_cast<std::int64_t>(member.access.size);
    begin = members.empty() ? member.offset : std::min(begin, member.offset);
    end = members.empty() ? last : std::max(end, last);
    if (static_cast<std::int64_t>(member.access.alignment) > alignment) {
      alignment = static_cast<std::int64_t>(member.access.alignment), aligned_offset = member.offset;
    }
    members.push_back(member);
  }
};

// In the order of their first members.
std::vector<Group> groups_of(const Rewriting& function, const Block& block, const BlockAssignments& assignments);

}  // namespace cuvet::ptx::instrument
