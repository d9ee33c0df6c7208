// The data that the host and an instrumented kernel share. nvcc compiles this file too.
#pragma once

#include <cstdint>

namespace cuvet::abi {

// The object that a pointer came from, in generic addresses.
struct Bounds {
  // A pointer that may belong to another buffer than the one that it lies in, such as a biased one, is let through
  // on these sides if the access lands in a live buffer.
  static constexpr std::uint64_t may_go_below = 1, may_go_above = 2, may_go_anywhere = 3;
  // For --thorough: the buffer has no bitmap of written bytes.
  static constexpr std::uint64_t is_all_written = 4;
  static constexpr unsigned origin_shift = 3;
  // Holds every address, and overflows no signed sum.
  static constexpr std::uint64_t any_size = std::uint64_t{1} << 62;

  std::uint64_t start, size;
  std::uint64_t tag;  // the flags above, then an index into InstrumentedKernel::origins
};

// An entry of the table of live buffers, which is sorted. Unused entries at its end start at the highest address.
struct Buffer {
  std::uint64_t start, size;
  std::uint32_t* written = nullptr;  // for --thorough: a bit for each byte; null if all bytes count as written
};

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

// For --thorough: the mark of a value that comes from bytes which nothing wrote. It is 0 for any other value. From the
// lowest bit up it holds the address read, the load's check plus one, and whether the value has been computed with.
struct Taint {
  static constexpr unsigned address_bits = 49;
  static constexpr std::uint64_t computed = std::uint64_t{1} << 63;
};
inline constexpr std::uint32_t most_thorough_checks = 8191;
inline constexpr std::uint32_t any_value = ~std::uint32_t{0};
inline constexpr unsigned thread_state_bytes = 48;

// For --thorough: device memory that a running block takes a slot of. The slots follow this header, which the host
// clears once. A slot is a BlockState and then a SharedWord for each four bytes of shared memory.
struct Scratch {
  static constexpr std::uint32_t most_slots = 8192;

  std::uint32_t is_taken[most_slots];
};

struct BlockState {
  struct Barrier {
    unsigned long long arrival;  // the barrier's number, then the check and the thread that came last
    std::uint32_t latest;        // the latest time of the threads that have come
  };

  Barrier barriers[2];
  std::uint32_t ended;
};

struct SharedWord {
  static constexpr std::uint64_t clean = 1;

  unsigned long long write, reads[2];
  unsigned long long taint;  // 0 until the word is written
};

#ifdef __CUDACC__
__host__ __device__
#endif
    constexpr std::uint64_t
    slot_bytes(std::uint64_t shared_words) {
  return sizeof(BlockState) + shared_words * sizeof(SharedWord);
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

// Accesses that a kernel's own test has not cleared. It passes this in local memory, because the registers of a
// function that it calls would count as its own.
struct Suspect {
  const Launch* launch;
  std::uint64_t address;
  Bounds bounds;
  std::uint32_t extent, check;
  std::uint32_t alignment, phase;  // the accesses are aligned if address + phase is
};

}  // namespace cuvet::abi
