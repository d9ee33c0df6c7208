#include "rules/touches.hpp"

namespace cuvet::rules {

Touches::Touches(const UnorderedPair::Party& party, const Allocation& buffer, const Rehearse& rehearse)
    : operation(*party.operation), party_(party), buffer_(buffer), rehearse_(rehearse) {
  if (operation.is(Operation::Kind::launch)) {
    add(party.footprint->rehearsal([&](const LaunchInput& input) { return rehearse(*operation.kernel, input); }));
  } else if (operation.is(Operation::Kind::copy)) {
    add(operation.copy.to, true);
    if (operation.copy.from) add(*operation.copy.from, false);
  } else {
    add(Piece{{buffer.start, buffer.size, true}});
  }
}

void Touches::add(const Piece& piece) {
  const Touch& touch = piece.touch;
  if (!buffer_.holds(touch.start)) return;
  pieces.push_back(piece);
  if (touch.exact) accessed_.add(touch.start, touch.size);
  if (touch.exact && touch.writes) written_.add(touch.start, touch.size);
}

void Touches::add(const Side& side, bool writes) {
  const Copy& copy = operation.copy;
  if (side.claim == Claim::array) return;
  const Bytes extent = copy.extent(side);
  if (extent == copy.width * copy.rows * copy.slices) return add(Piece{{side.address, extent, writes}});
  add(Piece{{side.address, copy.width, writes}, &side});
  add(Piece{{side.address + (extent - copy.width), copy.width, writes}, &side});
}

void Touches::add(const Rehearsal& rehearsal) {
  const std::vector<RehearsedAccess>& accesses = rehearsal.accesses;
  for (const RehearsedAccess& a : accesses) {
    if (a.exact && a.strength == Strength::atomic) updated_atomically_.insert(a.lowest);
  }
  const bool first_is_idle =
      std::ranges::count(accesses, RehearsedAccess::Thread::first, &RehearsedAccess::thread) == 0;
  for (const RehearsedAccess& a : accesses) {
    // Of a loop's accesses, only the two ends are known.
    add(Piece{touch_of(a, a.lowest), nullptr, &rehearsal, &a});
    if (a.highest != a.lowest) add(Piece{touch_of(a, a.highest), nullptr, &rehearsal, &a});
    // The work may then begin anywhere after the pointer.
    if (!first_is_idle || !a.exact || !buffer_.holds(a.pointer)) continue;
    accessed_.add(a.pointer, a.width);
    if (a.writes) written_.add(a.pointer, a.width);
  }
}

Touch Touches::touch_of(const RehearsedAccess& access, Address start) const {
  // A plain look at a word that the kernel also updates atomically is only a hint.
  const bool is_hint = !access.writes && access.strength == Strength::plain && updated_atomically_.contains(start);
  return {start, access.width, access.writes, is_hint ? Strength::atomic : access.strength, access.exact};
}

Touch Touches::described(const Piece& piece) {
  Touch touch = piece.touch;
  if (const RehearsedAccess* access = piece.access) {
    touch.origin = access->origin;
    touch.site = {piece.rehearsal->stack_of(*access), access->block_index, access->thread_index};
  }
  return touch;
}

bool Touches::meets(const Piece& own, const Touch& other) const {
  const Touch& touch = own.touch;
  if (!touch.exact || !other.exact) return false;
  return (touch.start < other.start + other.size && other.start < touch.start + touch.size) ||
         (own.side != nullptr && operation.copy.covers(*own.side, other.start));
}

bool Touches::surrounds(const Touch& bytes, bool by_writes) const {
  const Hull& hull = by_writes ? written_ : accessed_;
  return hull.begin < bytes.start + bytes.size && bytes.start < hull.end;
}

bool Touches::spans_buffer(bool by_writes) const {
  const Hull& hull = by_writes ? written_ : accessed_;
  return hull.begin == buffer_.start && hull.end >= buffer_.end();
}

bool Touches::writes_one_word() const {
  return written_.begin > written_.end || written_.end - written_.begin <= largest_flag;
}

std::optional<Touch> Touches::search(const SoughtAccess& sought) const {
  if (!operation.is(Operation::Kind::launch)) return {};
  LaunchInput input = party_.footprint->input;
  input.sought = sought;
  const Rehearsal found = rehearse_(*operation.kernel, input);
  if (found.accesses.empty()) return {};
  const RehearsedAccess& access = found.accesses.front();
  return described({touch_of(access, access.first), nullptr, &found, &access});
}

std::optional<Touch> Touches::seek(Address start, Bytes size, bool writes) const {
  return search({start, size, writes, buffer_.start, buffer_.size});
}

std::optional<Touch> Touches::covering(bool writes) const {
  for (const Piece& piece : pieces) {
    if (piece.touch.exact && piece.touch.size >= buffer_.size && (piece.touch.writes || !writes))
      return described(piece);
  }
  // A kernel that reaches a buffer's ends, and two neighbours in its middle, is taken to reach all of it.
  std::optional<Touch> middle =
      spans_buffer(writes) ? seek(buffer_.start + (buffer_.size - 1) / 2, 1, writes) : std::nullopt;
  return middle && seek(middle->start + middle->size, 1, writes) ? middle : std::nullopt;
}

std::optional<Touch> Touches::data_dependent(bool writes) const {
  const auto fits = [writes](const Piece& piece) { return piece.touch.writes || !writes; };
  for (const Piece& piece : pieces) {
    if (fits(piece) && !piece.touch.exact) return described(piece);
  }
  if (std::ranges::any_of(pieces, fits)) return {};
  std::optional<Touch> possible = search({buffer_.start, buffer_.size, writes, buffer_.start, buffer_.size, true});
  if (possible) possible->is_certain = possible->exact = false;
  return possible;
}

}  // namespace cuvet::rules
