#include "rules/conflict.hpp"

#include "rules/touches.hpp"

namespace cuvet::rules {
namespace {

class ConflictSearch {
 public:
  ConflictSearch(const UnorderedPair& pair, const Rehearse& rehearse)
      : pair_(pair), earlier_(pair.earlier, pair.buffer, rehearse), later_(pair.later, pair.buffer, rehearse) {}

  Examination run() {
    std::optional<Conflict> conflict = among_known();
    if (!conflict) conflict = by_seeking(earlier_, later_);
    if (!conflict) conflict = by_seeking(later_, earlier_);
    if (!conflict) conflict = by_covering(earlier_, later_);
    if (!conflict) conflict = by_covering(later_, earlier_);
    return {std::move(conflict), needs_search_};
  }

 private:
  // For two accesses to the same bytes.
  [[nodiscard]] bool clash(const Touch& earlier, const Touch& later) const {
    const Operation &first = earlier_.operation, &second = later_.operation;
    if (!earlier.writes && !later.writes) return false;
    if (first.is(Operation::Kind::allocation) || second.is(Operation::Kind::free)) return true;
    if (earlier.strength == Strength::flag || later.strength == Strength::flag) return false;
    if (earlier.strength == Strength::atomic && later.strength == Strength::atomic) return false;
    // A copy on a stream of its own that fetches one counter watches a kernel's progress.
    if (earlier.strength == Strength::atomic && second.is(Operation::Kind::copy) && !later.writes &&
        later.size <= largest_flag && second.stream.handle != Stream::legacy && second.copy.asynchronous)
      return false;
    if (!earlier.writes || !later.writes) return true;
    // Work that is repeated writes the same values, and so do kernels that raise one flag.
    return first.identity != second.identity &&
           !(first.is(Operation::Kind::launch) && second.is(Operation::Kind::launch) && earlier_.writes_one_word() &&
             later_.writes_one_word() && earlier.strength == later.strength);
  }

  [[nodiscard]] std::optional<Conflict> among_known() const {
    for (const Touches::Piece& b : later_.pieces) {
      for (const Touches::Piece& a : earlier_.pieces) {
        if ((earlier_.meets(a, b.touch) || later_.meets(b, a.touch)) && clash(a.touch, b.touch))
          return Conflict{Touches::described(a), Touches::described(b)};
      }
    }
    return {};
  }

  // Asks whether a thread of `kernel` reaches bytes that `other` certainly uses.
  std::optional<Conflict> by_seeking(const Touches& kernel, const Touches& other) {
    constexpr std::size_t most_searches = 4;
    if (!kernel.operation.is(Operation::Kind::launch)) return {};
    std::set<std::pair<Address, bool>> searched;
    for (const Touches::Piece& piece : other.pieces) {
      const Touch& bytes = piece.touch;
      const bool must_write = !bytes.writes;
      if (!bytes.exact || bytes.strength == Strength::flag || !kernel.surrounds(bytes, must_write)) continue;
      if (searched.size() == most_searches || !searched.emplace(bytes.start, must_write).second) continue;
      needs_search_ = true;
      if (!pair_.may_seek) return {};
      const std::optional<Touch> found = kernel.seek(bytes.start, bytes.size, must_write);
      if (auto conflict = found ? between(kernel, *found, Touches::described(piece)) : std::nullopt) return conflict;
    }
    return {};
  }

  // Wherever the data takes an access of `kernel`, it meets `other` if that uses the whole buffer.
  std::optional<Conflict> by_covering(const Touches& kernel, const Touches& other) {
    if (!kernel.operation.is(Operation::Kind::launch)) return {};
    for (const bool other_writes : {true, false}) {
      if (!other.spans_buffer(other_writes)) continue;
      needs_search_ = true;
      if (!pair_.may_seek) return {};
      const std::optional<Touch> somewhere = kernel.data_dependent(!other_writes);
      if (somewhere && !other_writes && is_stop_flag(*somewhere, other)) continue;
      const std::optional<Touch> everywhere = somewhere ? other.covering(other_writes) : std::nullopt;
      if (auto conflict = everywhere ? between(kernel, *somewhere, *everywhere) : std::nullopt) return conflict;
    }
    return {};
  }

  // One word that a kernel may set, and another looks at to end early.
  [[nodiscard]] bool is_stop_flag(const Touch& write, const Touches& reader) const {
    return pair_.buffer.size <= largest_flag && reader.operation.is(Operation::Kind::launch) &&
           (write.strength == Strength::plain || reader.data_dependent(true));
  }

  [[nodiscard]] std::optional<Conflict> between(const Touches& party, const Touch& own, const Touch& others) const {
    const Conflict conflict = &party == &earlier_ ? Conflict{own, others} : Conflict{others, own};
    return clash(conflict.earlier, conflict.later) ? std::optional(conflict) : std::nullopt;
  }

  const UnorderedPair& pair_;
  const Touches earlier_, later_;
  bool needs_search_ = false;
};

}  // namespace

Examination examine(const UnorderedPair& pair, const Rehearse& rehearse) {
  return ConflictSearch(pair, rehearse).run();
}

}  // namespace cuvet::rules
