// What one operation does to one buffer.
#pragma once

#include <set>

#include "rules/conflict.hpp"

namespace cuvet::rules {

class Touches {
 public:
  Touches(const UnorderedPair::Party& party, const Allocation& buffer, const Rehearse& rehearse);

  // An access that is certainly made.
  struct Piece {
    Touch touch;                 // without its origin and site, which `described` adds
    const Side* side = nullptr;  // of a copy with gaps: the piece is its first or last row, and stands for all
    const Rehearsal* rehearsal = nullptr;
    const RehearsedAccess* access = nullptr;
  };
  static Touch described(const Piece& piece);

  [[nodiscard]] bool meets(const Piece& own, const Touch& other) const;
  // Whether its accesses, or its writes, lie on both sides of the bytes, so that other threads may reach those.
  [[nodiscard]] bool surrounds(const Touch& bytes, bool by_writes) const;
  [[nodiscard]] bool spans_buffer(bool by_writes) const;
  [[nodiscard]] bool writes_one_word() const;

  // These may rehearse a launch again. The first gives an access of any thread to the bytes.
  [[nodiscard]] std::optional<Touch> seek(Address start, Bytes size, bool writes) const;
  // An access that stands for one to every byte of the buffer.
  [[nodiscard]] std::optional<Touch> covering(bool writes) const;
  // An access whose offset, or whether it is made, depends on data in memory.
  [[nodiscard]] std::optional<Touch> data_dependent(bool writes) const;

  const Operation& operation;
  std::vector<Piece> pieces;

 private:
  struct Hull {
    Address begin{~std::uint64_t{0}}, end{};

    void add(Address start, Bytes size) {
      begin = std::min(begin, start);
      end = std::max(end, start + size);
    }
  };

  void add(const Piece& piece);
  void add(const Side& side, bool writes);
  void add(const Rehearsal& rehearsal);
  [[nodiscard]] Touch touch_of(const RehearsedAccess& access, Address start) const;
  [[nodiscard]] std::optional<Touch> search(const SoughtAccess& sought) const;

  const UnorderedPair::Party& party_;
  const Allocation& buffer_;
  const Rehearse& rehearse_;
  Hull accessed_, written_;
  std::set<Address> updated_atomically_;
};

inline constexpr Bytes largest_flag = 8;

}  // namespace cuvet::rules
