// What a kernel's PTX says that it does: the answers of the helper.
#pragma once

#include <optional>

#include "model/frames.hpp"

namespace cuvet {

// Where one pointer came from: an offset in the arguments or a device variable, then further offsets that it was
// loaded through.
struct KnownOrigin {
  std::string symbol = {};
  std::vector<Bytes> offsets = {};  // without a symbol, the first is in the arguments

  auto operator<=>(const KnownOrigin&) const = default;
  void serialize(auto& archive) { archive(symbol, offsets); }
};

// Where any launch of a kernel may get an address: a word of its arguments, the address of a device variable, or a
// word of what another possible origin points to.
struct PossibleOrigin {
  static constexpr std::int32_t no_parent = -1;

  std::int32_t parent = no_parent;  // in Flow::origins
  std::string symbol = {};
  // Where the word lies, in the arguments or in what the parent points to: anywhere in [begin, end).
  Bytes begin = 0, end = 0;
  bool read = false, written = false;
  bool polled = false;  // a loop may wait there for what another kernel or the host writes

  [[nodiscard]] bool is_used() const { return read || written; }
  [[nodiscard]] bool covers(Bytes offset) const { return offset >= begin && offset < end; }
  void serialize(auto& archive) { archive(parent, symbol, begin, end, read, written, polled); }
};

// What any launch of a kernel may do. An address that comes from no used origin is never accessed.
struct Flow {
  std::vector<PossibleOrigin> origins;  // a parent comes before its children
  bool writes_anywhere = false;         // through a pointer that is no argument and no variable's address
  bool uses_dynamic_shared = false;
  // For each byte of the arguments, whether it may reach an address or a branch in a rehearsal. Empty means that all
  // may.
  std::vector<bool> decisive = {};
  bool polls_anywhere = false;  // as writes_anywhere
  bool publishes = false;       // it has a fence or sets a flag, and so may tell somebody that its data is ready

  void serialize(auto& archive) {
    archive(origins, writes_anywhere, uses_dynamic_shared, decisive, polls_anywhere, publishes);
  }
};

// Device bytes known from a small copy.
struct KnownBytes {
  Address start{};
  Blob bytes;
  bool stale = false;  // a kernel may have written them since, unless they are constant memory

  void serialize(auto& archive) { archive(start, bytes, stale); }
};

// Bytes of a buffer, for which a rehearsal is to find a thread that accesses them.
struct SoughtAccess {
  Address start{};
  Bytes size = 0;
  bool writes = false;  // a read will not do
  Address buffer{};
  Bytes buffer_size = 0;
  // An access will do that only some data in memory may lead to, or that has an unknown offset.
  bool possible = false;

  void serialize(auto& archive) { archive(start, size, writes, buffer, buffer_size, possible); }
};

// One launch, as a rehearsal needs it. The grid and the block are as the program gave them, with __block_size__ too.
struct LaunchInput {
  Dim3 grid, block;
  Bytes shared = 0;
  Blob arguments;
  std::vector<KnownBytes> memory = {};
  std::vector<std::pair<std::string, Address>> symbols = {};
  std::optional<SoughtAccess> sought = {};  // if given, the rehearsal holds only the accesses to those bytes

  void serialize(auto& archive) { archive(grid, block, shared, arguments, memory, symbols, sought); }
};

// Whether an access is meant to meet those of other threads.
enum class Strength : std::uint8_t {
  plain,
  atomic,
  flag  // a load or a store that is volatile, or has a memory order
};

// All the accesses that one instruction certainly makes through one pointer in one thread.
struct RehearsedAccess {
  enum class Thread : std::uint8_t { first, second, last };  // the last that has work

  KnownOrigin origin;
  Address pointer{};
  std::uint32_t instruction = 0;  // the same number in every thread of one rehearsal
  Thread thread = Thread::first;
  Dim3 block_index{0, 0, 0}, thread_index{0, 0, 0};
  std::uint32_t width = 0;
  std::uint32_t alignment = 0;  // that the instruction demands; 0 if unknown
  bool writes = false;
  bool reads_initial = false;  // bytes that no thread of this launch can have written yet
  bool exact = true;           // if not, the offset from the pointer is unknown and the addresses mean nothing
  Address first{}, lowest{}, highest{};
  std::uint32_t float_size = 0;  // of each element, if the instruction says that they are floating-point
  std::int32_t frame = -1;       // the innermost, in Rehearsal::frames
  Strength strength = Strength::plain;

  void serialize(auto& archive) {
    archive(origin, pointer, instruction, thread, block_index, thread_index, width, alignment, writes, reads_initial,
            exact, first, lowest, highest, float_size, frame, strength);
  }
};

// What a launch certainly does. What is missing may happen too.
struct Rehearsal {
  // The stacks of a kernel's accesses share most of their frames, so they are kept as a tree.
  struct CalledFrame {
    Frame frame;
    std::int32_t caller = -1;  // an earlier one

    void serialize(auto& archive) { archive(frame, caller); }
  };

  std::vector<RehearsedAccess> accesses;
  Bytes dynamic_shared = 0;  // at least this much is used
  std::vector<CalledFrame> frames = {};

  // The device stack of an access, innermost first. Empty if the PTX has no line information.
  [[nodiscard]] Frames stack_of(const RehearsedAccess& access) const {
    Frames stack;
    for (std::int32_t at = access.frame; at >= 0;) {
      const CalledFrame& called = frames.at(static_cast<std::size_t>(at));
      stack.push_back(called.frame);
      at = called.caller;
    }
    return stack;
  }

  void serialize(auto& archive) { archive(accesses, dynamic_shared, frames); }
};

}  // namespace cuvet
