// Finds two accesses to one word of shared memory that nothing orders.
//
// A word's shadow holds its last write and two reads. Each access first leaves its own trace and then looks at the
// others, so of two that happen at once, at least one sees the other.
#pragma once

#include "ptx/instrument/support/barriers.cuh"

namespace cuvet::abi {

struct Trace {
  std::uint64_t time : 24;  // 0 if there has been no access
  std::uint64_t thread : 10;
  std::uint64_t check : 13;
  std::uint64_t bytes : 4;  // a bit for each byte of the word
  std::uint64_t is_atomic : 1;
  // Of a write:
  std::uint64_t is_unchanged : 1;  // the word had this value at the last barrier
  std::uint64_t is_repeated : 1;   // another thread has written the same value
  std::uint64_t value : 10;        // a hash
};

__device__ __forceinline__ Trace as_trace(unsigned long long bits) {
  Trace trace;
  memcpy(&trace, &bits, sizeof trace);
  return trace;
}

__device__ __forceinline__ std::uint64_t bits_of(const Trace& trace) {
  std::uint64_t bits = 0;
  memcpy(&bits, &trace, sizeof bits);
  return bits;
}

// One access to one word. Each way to trace it gives the bits of the trace that it races with, or 0.
struct Racer {
  unsigned long long* traces;  // the word's write, and then each read, `words` apart
  std::uint32_t words, barrier_time;
  Trace mine;

  // `has_written` says that the thread may have written the word since the barrier.
  __device__ __forceinline__ std::uint64_t reads(bool has_written) const {
    const Trace first = seen(1), second = seen(2);
    // Reads by two warps race with every write that this one would.
    const bool is_covered = covers(first) && covers(second) && warp_of(first) != warp_of(second);
    if (!is_covered) {
      const Trace old = replace(1, mine);
      const bool is_better = warp_of(old) != warp_of(mine) || !is_recent(second) || warp_of(second) == warp_of(mine);
      if (is_recent(old) && old.thread != mine.thread && is_better) replace(2, old);
      __threadfence_block();
    }
    const Trace write = seen(0);
    return write.is_unchanged != 0 || (write.is_repeated != 0 && has_written) ? 0 : if_unordered(write);
  }

  __device__ __forceinline__ std::uint64_t writes_among_reads() {
    const Trace before = seen(0);
    if (is_same_value(before)) {
      mine.is_unchanged = !is_recent(before) || before.is_unchanged != 0;
      mine.is_repeated = before.is_repeated != 0 || before.thread != mine.thread;
    }
    const Trace old = replace(0, mine);
    if (is_same_value(old)) {
      mine.is_repeated = 1;
      if (!is_same_value(before) && old.thread != mine.thread) replace(0, mine);
      return 0;
    }
    __threadfence_block();
    std::uint64_t other = if_unordered(old);
    if (other == 0) other = if_unordered(seen(1));
    return other != 0 ? other : if_unordered(seen(2));
  }

  // For a write that no read can accompany, once it has replaced `old`.
  __device__ __forceinline__ std::uint64_t has_written_over(const Trace& old) const {
    return !is_recent(old) || is_same_value(old) ? 0 : if_unordered(old);
  }

  __device__ Trace replace(std::uint32_t which, const Trace& trace) const {
    return as_trace(exchange(traces[which * words], bits_of(trace)));
  }

 private:
  __device__ static std::uint32_t warp_of(const Trace& trace) { return static_cast<std::uint32_t>(trace.thread) / 32; }
  [[nodiscard]] __device__ Trace seen(std::uint32_t which) const { return as_trace(peek(traces[which * words])); }
  [[nodiscard]] __device__ bool is_recent(const Trace& trace) const { return trace.time >= barrier_time; }
  [[nodiscard]] __device__ bool covers(const Trace& read) const {
    return is_recent(read) && (mine.bytes & ~read.bytes) == 0;
  }
  [[nodiscard]] __device__ bool is_same_value(const Trace& write) const {
    return write.time != 0 && write.is_atomic == 0 && mine.is_atomic == 0 && write.bytes == mine.bytes &&
           write.value == mine.value;
  }

  [[nodiscard]] __device__ std::uint64_t if_unordered(const Trace& other) const {
    if (!is_recent(other) || other.thread == mine.thread || (other.bytes & mine.bytes) == 0) return 0;
    if (other.is_atomic != 0 && mine.is_atomic != 0) return 0;
    return warp_of(other) == warp_of(mine) && other.time < mine.time ? 0 : bits_of(other);
  }
};

// An inlined trace calls these three, which are small, and so save few registers.

extern "C" __device__ __noinline__ std::uint64_t cuvet_race_of_read(unsigned long long* traces, std::uint32_t words,
                                                                    std::uint32_t barrier_time, std::uint64_t mine,
                                                                    std::uint32_t has_written) {
  return Racer{traces, words, barrier_time, as_trace(mine)}.reads(has_written != 0);
}

extern "C" __device__ __noinline__ std::uint64_t cuvet_race_of_write(unsigned long long* traces, std::uint32_t words,
                                                                     std::uint32_t barrier_time, std::uint64_t mine) {
  return Racer{traces, words, barrier_time, as_trace(mine)}.writes_among_reads();
}

extern "C" __device__ __noinline__ std::uint64_t cuvet_race_with(std::uint64_t old, std::uint32_t barrier_time,
                                                                 std::uint64_t mine) {
  return Racer{nullptr, 0, barrier_time, as_trace(mine)}.has_written_over(as_trace(old));
}

enum class Tracing : std::uint8_t { read, write, write_among_reads };

// Traces an aligned access at an offset in shared memory, and returns the new Thread::written.
template <Tracing Kind, bool IsInlined>
__device__ __forceinline__ std::uint64_t trace(const Launch* launch, BlockState* block, std::uint32_t words,
                                               std::uint32_t barrier_time, std::uint64_t written, std::uint32_t at,
                                               std::uint32_t size, const Trace& mine) {
  if (mine.time == Thread::end_of_time || at + size > 4 * words) return written;
#pragma unroll 1
  for (std::uint32_t done = 0; done < size; done += 4, at += 4) {
    unsigned long long* traces = SharedShadow(block, words).traces + at / 4;
    const std::uint64_t own_bit = std::uint64_t{1} << at / 4 % 64;
    Racer racer{traces, words, barrier_time, mine};
    std::uint64_t other = 0;
    if constexpr (Kind == Tracing::read) {
      const bool has_written = (written & own_bit) != 0;
      other = IsInlined ? cuvet_race_of_read(traces, words, barrier_time, bits_of(mine), has_written)
                        : racer.reads(has_written);
    } else if constexpr (Kind == Tracing::write_among_reads) {
      written |= own_bit;
      other = IsInlined ? cuvet_race_of_write(traces, words, barrier_time, bits_of(mine)) : racer.writes_among_reads();
    } else if (const Trace old = racer.replace(0, mine); old.time >= barrier_time) {
      other = IsInlined ? cuvet_race_with(bits_of(old), barrier_time, bits_of(mine)) : racer.has_written_over(old);
    }
    if (other == 0) continue;
    const Trace rival = as_trace(other);
    (IsInlined ? cuvet_report : report)(launch, static_cast<std::uint32_t>(mine.check), at,
                                        static_cast<std::uint32_t>(rival.check),
                                        static_cast<std::uint32_t>(rival.thread));
  }
  return written;
}

// `value` is a hash of what is stored, or any_value for an atomic operation.
__device__ __forceinline__ Trace trace_of(Tracing kind, std::uint32_t now, std::uint32_t address, std::uint32_t size,
                                          std::uint32_t check, std::uint32_t value) {
  Trace mine{min(now, Thread::end_of_time), thread_index(), check, size < 4 ? ((1U << size) - 1) << address % 4 : 15};
  if (kind != Tracing::read) mine.is_atomic = value == any_value, mine.value = value * 0x9E37'79B1 >> 22;
  return mine;
}

// Each kind has a form that runs fast, and one that is short, for kernels with many accesses. `place` is the access's
// offset with its size in the high byte.
#define CUVET_TRACE_PARAMETERS                                                                                 \
  const Launch *launch, BlockState *block, std::uint32_t words, std::uint32_t now, std::uint32_t barrier_time, \
      std::uint64_t written, std::uint32_t address, std::uint32_t size, std::uint32_t check, std::uint32_t value
#define CUVET_TRACERS(kind)                                                                                            \
  extern "C" __device__ std::uint64_t cuvet_trace_##kind(CUVET_TRACE_PARAMETERS) {                                     \
    return trace<Tracing::kind, true>(launch, block, words, barrier_time, written, shared_offset(address), size,       \
                                      trace_of(Tracing::kind, now, address, size, check, value));                      \
  }                                                                                                                    \
  extern "C" __device__ __noinline__ std::uint64_t cuvet_whole_trace_of_##kind(                                        \
      const Launch* launch, BlockState* block, std::uint64_t written, std::uint64_t mine, std::uint32_t barrier_time,  \
      std::uint32_t place) {                                                                                           \
    const auto words = block != nullptr ? static_cast<std::uint32_t>(shadow_words(launch->shared_words)) : 0;          \
    return trace<Tracing::kind, false>(launch, block, words, barrier_time, written, shared_offset(place), place >> 24, \
                                       as_trace(mine));                                                                \
  }                                                                                                                    \
  extern "C" __device__ std::uint64_t cuvet_trace_##kind##_briefly(CUVET_TRACE_PARAMETERS) {                           \
    return cuvet_whole_trace_of_##kind(launch, block, written,                                                         \
                                       bits_of(trace_of(Tracing::kind, now, address, size, check, value)),             \
                                       barrier_time, shared_offset(address) | size << 24);                             \
  }
CUVET_TRACERS(read)
CUVET_TRACERS(write)
CUVET_TRACERS(write_among_reads)
#undef CUVET_TRACERS
#undef CUVET_TRACE_PARAMETERS

}  // namespace cuvet::abi
