#include "rules/conflict.hpp"

#include <set>

namespace cuvet::rules {
namespace {

constexpr Bytes largest_flag = 8;

// What one operation certainly does to one buffer.
class Touches {
 public:
  Touches(const UnorderedPair::Party& party, const Allocation& buffer, const Rehearse& rehearse)
      : operation(*party.operation), party_(party), buffer_(buffer), rehearse_(rehearse) {
    if (operation.is(Operation::Kind::launch)) {
      add(party.footprint->rehearsal([&](const LaunchInput& input) { return rehearse(*operation.kernel, input); }));
    } else if (operation.is(Operation::Kind::copy)) {
      add(operation.copy.to, true);
      if (operation.copy.from) add(*operation.copy.from, false);
    } else {
      add({buffer.start, buffer.size, true});
    }
  }

  struct Piece {
    Touch touch;
    const Side* side = nullptr;  // of a copy: the piece is then its first or last row, and stands for all
    const Rehearsal* rehearsal = nullptr;
    const RehearsedAccess* access = nullptr;
  };

  [[nodiscard]] bool meets(const Piece& own, const Touch& other) const {
    const Touch& touch = own.touch;
    if (!touch.exact) return other.exact && other.size >= buffer_.size;
    return other.exact && ((touch.start < other.start + other.size && other.start < touch.start + touch.size) ||
                           (own.side != nullptr && operation.copy.covers(*own.side, other.start)));
  }

  // Whether its accesses, or its writes, lie on both sides of the bytes, so that other threads may reach those.
  [[nodiscard]] bool surrounds(const Touch& bytes, bool by_writes) const {
    const Hull& hull = by_writes ? written_ : accessed_;
    return hull.begin < bytes.start + bytes.size && bytes.start < hull.end;
  }
  [[nodiscard]] bool spans_buffer(bool by_writes) const {
    const Hull& hull = by_writes ? written_ : accessed_;
    return hull.begin == buffer_.start && hull.end == buffer_.end();
  }
  [[nodiscard]] bool writes_one_word() const { return written_.end - written_.begin <= largest_flag; }

  // An access of any thread to the bytes.
  [[nodiscard]] std::optional<Touch> seek(Address start, Bytes size, bool writes) const {
    LaunchInput input = party_.footprint->input;
    input.sought = {start, size, writes, buffer_.start, buffer_.size};
    const Rehearsal found = rehearse_(*operation.kernel, input);
    if (found.accesses.empty()) return {};
    const RehearsedAccess& a = found.accesses.front();
    return described({{a.first, a.width, a.writes, a.strength}, nullptr, &found, &a});
  }

  static Touch described(const Piece& piece) {
    Touch touch = piece.touch;
    if (const RehearsedAccess* access = piece.access) {
      touch.origin = access->origin;
      touch.site = {piece.rehearsal->stack_of(*access), access->block_index, access->thread_index};
    }
    return touch;
  }

  const Operation& operation;
  std::vector<Piece> pieces;

 private:
  struct Hull {
    Address begin{~std::uint64_t{0}}, end{};

    void add(const Touch& touch) {
      begin = std::min(begin, touch.start);
      end = std::max(end, touch.start + touch.size);
    }
  };

  void add(const Touch& touch, const Side* side = nullptr, const Rehearsal* rehearsal = nullptr,
           const RehearsedAccess* access = nullptr) {
    if (!buffer_.holds(touch.start)) return;
    pieces.push_back({touch, side, rehearsal, access});
    if (touch.exact) accessed_.add(touch);
    if (touch.exact && touch.writes) written_.add(touch);
  }

  void add(const Side& side, bool writes) {
    const Copy& copy = operation.copy;
    if (side.claim == Claim::array) return;
    const Bytes extent = copy.extent(side);
    if (extent == copy.width * copy.rows * copy.slices) return add({side.address, extent, writes});
    add({side.address, copy.width, writes}, &side);
    add({side.address + (extent - copy.width), copy.width, writes}, &side);
  }

  // Of a loop's accesses, only the two ends are known.
  void add(const Rehearsal& rehearsal) {
    for (const RehearsedAccess& a : rehearsal.accesses) {
      add({a.lowest, a.width, a.writes, a.strength, a.exact}, nullptr, &rehearsal, &a);
      if (a.highest != a.lowest) add({a.highest, a.width, a.writes, a.strength, a.exact}, nullptr, &rehearsal, &a);
    }
    // A plain look at a word that the kernel also updates atomically is only a hint.
    std::set<Address> updated;
    for (const Piece& piece : pieces) {
      if (piece.touch.exact && piece.touch.strength == Strength::atomic) updated.insert(piece.touch.start);
    }
    for (Piece& piece : pieces) {
      Touch& touch = piece.touch;
      if (!touch.writes && touch.strength == Strength::plain && updated.contains(touch.start))
        touch.strength = Strength::atomic;
    }
    // If the first thread is idle, the work may begin anywhere after the pointer.
    if (std::ranges::count(rehearsal.accesses, RehearsedAccess::Thread::first, &RehearsedAccess::thread) != 0) return;
    for (const RehearsedAccess& a : rehearsal.accesses) {
      if (!a.exact || !buffer_.holds(a.pointer)) continue;
      accessed_.add({a.pointer, a.width});
      if (a.writes) written_.add({a.pointer, a.width});
    }
  }

  const UnorderedPair::Party& party_;
  const Allocation& buffer_;
  const Rehearse& rehearse_;
  Hull accessed_, written_;
};

class ConflictSearch {
 public:
  ConflictSearch(const UnorderedPair& pair, const Rehearse& rehearse)
      : pair_(pair), earlier_(pair.earlier, pair.buffer, rehearse), later_(pair.later, pair.buffer, rehearse) {}

  Examination run() {
    std::optional<Conflict> conflict = among_known();
    if (!conflict && pair_.may_seek) conflict = by_seeking(earlier_, later_);
    if (!conflict && pair_.may_seek) conflict = by_seeking(later_, earlier_);
    return {std::move(conflict), has_sought_};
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
      Touch bytes = piece.touch;
      const bool must_write = !bytes.writes;
      if (bytes.strength == Strength::flag) continue;
      if (bytes.exact ? !kernel.surrounds(bytes, must_write) : !kernel.spans_buffer(must_write)) continue;
      if (!bytes.exact) bytes = {pair_.buffer.start + pair_.buffer.size / 2, 1};
      if (searched.size() == most_searches || !searched.emplace(bytes.start, must_write).second) continue;
      has_sought_ = true;
      const std::optional<Touch> found = kernel.seek(bytes.start, bytes.size, must_write);
      // A kernel that reaches a buffer's ends, and two neighbours in its middle, is taken to reach all of it.
      if (!found || (!piece.touch.exact && !kernel.seek(found->start + found->size, 1, must_write))) continue;
      Conflict conflict{*found, Touches::described(piece)};
      if (&kernel == &later_) std::swap(conflict.earlier, conflict.later);
      if (clash(conflict.earlier, conflict.later)) return conflict;
    }
    return {};
  }

  const UnorderedPair& pair_;
  const Touches earlier_, later_;
  bool has_sought_ = false;
};

}  // namespace

Examination examine(const UnorderedPair& pair, const Rehearse& rehearse) {
  return ConflictSearch(pair, rehearse).run();
}

}  // namespace cuvet::rules
