// What the rewriter and the functions of rewritten kernels share under --thorough. nvcc compiles this file too.
#pragma once

#include "model/instrumented_abi.hpp"

namespace cuvet::abi {

// The mark of a value that comes from bytes which nothing wrote. It is 0 for any other value. From the lowest bit up it
// holds the address read, the load's check plus one, and whether the value has been computed with.
struct Taint {
  static constexpr unsigned address_bits = 49;
  static constexpr std::uint64_t computed = std::uint64_t{1} << 63;
};
inline constexpr std::uint32_t most_thorough_checks = 8191;
inline constexpr std::uint32_t any_value = ~std::uint32_t{0};

// Of a word of shared memory.
enum class WordState : std::uint8_t { unwritten, clean, tainted };

// How much of its slot a block uses. Each includes those before it.
enum class SlotUse : std::uint32_t { barriers, states, writes, reads };

// It lies in the kernel's local memory, but is written only before a call, since a store there costs as much as one to
// global memory. Otherwise a function keeps the fields in registers.
struct Thread {
  static constexpr std::uint32_t end_of_time = (1 << 24) - 1;
  static constexpr std::uint32_t passed_words = 32;

  const Launch* launch;
  BlockState* block;    // null if the block has no slot
  std::uint32_t words;  // of shared memory that have a shadow
  std::uint32_t has_taints;
  std::uint64_t written;  // a bit for each shared word, modulo 64, that the thread has written since the barrier
  std::uint32_t now, barrier_time, barriers;
  // The taints of a call's arguments or results, for each four bytes. They are valid once the thread has taints.
  std::uint64_t passed[passed_words];
};

// A function's taints, in its local memory. The slots follow this header.
struct TaintFrame {
  static constexpr std::uint32_t most_inputs = 16;
  static constexpr std::uint32_t clean_slot = 0, scratch_slot = 1, fixed_slots = 2;

  std::uint64_t inputs[most_inputs];
};

// What an instruction does to taints. The first entry of a function's table only has the number of its slots, in
// `offset`.
struct TaintStep {
  enum class Kind : std::uint8_t {
    moved,       // tainted if all three sources are
    computed,    // tainted if any source is
    difference,  // the same, unless one value is taken from a sum that it tainted, as in an exclusive scan
    joined,      // as `moved`, and no longer computed: fields that are shifted and joined are only moved
    chosen,      // the first source if the input holds, else the second; and also the third
    // The first source of another lane. The input, or `offset` if `size` is 0, has the shuffle's lane in its low byte,
    // and its segment above that.
    shuffled_up,
    shuffled_down,
    shuffled_across,
    shuffled_from,
    used,  // records the first source under `check`
    // `size` bytes at the input plus `offset`:
    loaded,  // `check` names the load
    stored,  // `check` names the use, if the first source is a result
    // `size` bytes at `offset` in a call's arguments or results:
    received,
    passed
  };
  static constexpr std::uint8_t unguarded = 0xFF;

  Kind kind = Kind::moved;
  std::uint8_t guard = unguarded;  // the input that says whether the step happens
  std::uint8_t input = 0, size = 0;
  std::uint16_t to = 0, from[3] = {};  // slots
  std::uint16_t check = 0;
  std::uint16_t is_shared = 0;  // the address is one in shared memory, and not generic
  std::int32_t offset = 0;

  [[nodiscard]] constexpr bool is_shuffle() const {
    return kind == Kind::shuffled_up || kind == Kind::shuffled_down || kind == Kind::shuffled_across ||
           kind == Kind::shuffled_from;
  }
};

}  // namespace cuvet::abi
