// The data that the host and an instrumented kernel share. nvcc compiles this file too.
#pragma once

#include <cstdint>

namespace cuvet::abi {

// The object that a pointer came from, in generic addresses.
struct Bounds {
  // A pointer that may belong to another buffer than the one that it lies in, such as a biased one, is let through
  // on these sides if the access lands in a live buffer.
  static constexpr std::uint64_t may_go_below = 1, may_go_above = 2, may_go_anywhere = 3;
  static constexpr unsigned origin_shift = 2;
  // Holds every address, and overflows no signed sum.
  static constexpr std::uint64_t any_size = std::uint64_t{1} << 62;

  std::uint64_t start, size;
  std::uint64_t tag;                 // the flags above, then an index into InstrumentedKernel::origins
  std::uint32_t* written = nullptr;  // as in Buffer
};

// An entry of the table of live buffers, which is sorted. Unused entries at its end start at the highest address.
struct Buffer {
  std::uint64_t start, size;
  std::uint32_t* written = nullptr;  // for --thorough: a bit for each byte; null if all bytes count as written
};

// Gives an object the bitmap of the buffer that it lies in. One that does not start with a word of it, as tensors do,
// is widened until it does.
inline Bounds with_bitmap(Bounds bounds, const Buffer& buffer) {
  if (buffer.written == nullptr || bounds.start - buffer.start >= buffer.size) return bounds;
  const std::uint64_t offset = bounds.start - buffer.start;
  return {bounds.start - offset % 32, bounds.size + offset % 32, bounds.tag, buffer.written + offset / 32};
}

// A rewritten module remembers where in the table it has found pointers, by a hash of this many bits.
inline constexpr unsigned hint_bits = 12;

inline constexpr std::uint32_t no_check = ~std::uint32_t{0};

// What a field means depends on the kind of the check:
//   access      address, extent, bounds
//   race        address: the offset in shared memory; other_check, other_thread
//   barrier     other_check, other_thread
//   warp_mask   address: the mask
//   unwritten   address: a global one, or the offset in shared memory; other_check: the use
struct Record {
  std::uint64_t launch;
  std::uint64_t address, extent;
  Bounds bounds;
  std::uint32_t check;  // an index into InstrumentedKernel::checks
  std::uint32_t other_check, other_thread;
  std::uint32_t block[3], thread[3];
  std::uint32_t ready;  // set by the kernel when the rest is written, and cleared by the host when it has read it
};

// Failed checks. The log lies in mapped host memory, where it outlives a fault.
struct Log {
  static constexpr std::uint32_t capacity = 4096;

  std::uint32_t claimed, written, dropped;
  Record records[capacity];
  Buffer no_buffer;  // the table of a launch that needs none
};

// For --thorough: device memory that a running block takes a slot of. The slots follow this header, which the host
// clears once. A slot is a BlockState and then the shadow of shared memory, which has five arrays with an element for
// each four bytes: a byte of state, the traces of a write and of two reads, and a taint.
struct Scratch {
  static constexpr std::uint32_t most_slots = 8192;

  std::uint32_t is_taken[most_slots];
};

struct alignas(16) BlockState {
  struct Barrier {
    unsigned long long arrival;  // the barrier's number, then the check and the thread that came last
    unsigned long long latest;   // the latest time of the threads that have come
  };

  Barrier barriers[2];
  std::uint32_t ended;
};

// The length of the shadow's arrays, which keeps each of them aligned.
constexpr std::uint64_t shadow_words(std::uint64_t shared_words) { return (shared_words + 15) / 16 * 16; }

constexpr std::uint64_t slot_bytes(std::uint64_t shared_words) {
  return sizeof(BlockState) + shadow_words(shared_words) * (1 + 4 * sizeof(std::uint64_t));
}

// A launch's number. No two are equal, but a graph's node keeps its own over all replays.
using Ticket = std::uint64_t;

// The start of the parameter that is added to a kernel. Bounds of arguments and addresses of variables follow it.
struct Launch {
  Log* log;
  Ticket number;
  const Buffer* buffers;
  std::uint64_t capacity;  // of `buffers`: a power of two

  // For --thorough. Without slots, shared memory and block barriers go unchecked.
  Scratch* scratch = nullptr;
  std::uint32_t slots = 0;
  std::uint32_t shared_words = 0;  // up to the end of dynamic shared memory, the driver's reserved part included
};

// A group of accesses that a kernel's own test has not cleared.
struct Suspect {
  std::uint64_t address, start, size;
  std::uint32_t tag;
  std::uint32_t extent;  // 0 if the thread does not make them
  std::uint32_t check;
  std::uint16_t alignment, phase;  // the accesses are aligned if address + phase is
};

// It lies in local memory, so that one call serves all the checks that share a branch.
struct Suspects {
  static constexpr std::uint32_t capacity = 8;

  Suspect all[capacity];
};

}  // namespace cuvet::abi
