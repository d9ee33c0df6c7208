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

// These three are called, to keep a kernel with many accesses small.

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

// Traces an aligned access, and returns the new Thread::written. `value` is a hash of what is stored, or any_value for
// an atomic operation.
template <Tracing Kind>
__device__ __forceinline__ std::uint64_t trace(const Launch* launch, BlockState* block, std::uint32_t words,
                                               std::uint32_t now, std::uint32_t barrier_time, std::uint64_t written,
                                               std::uint32_t address, std::uint32_t size, std::uint32_t check,
                                               std::uint32_t value) {
  std::uint32_t at = shared_offset(address);
  if (now >= Thread::end_of_time || at + size > 4 * words) return written;
  Trace mine{now, thread_index(), check, size < 4 ? ((1U << size) - 1) << at % 4 : 15};
  if (Kind != Tracing::read) mine.is_atomic = value == any_value, mine.value = value * 0x9E37'79B1 >> 22;
#pragma unroll 1
  for (std::uint32_t done = 0; done < size; done += 4, at += 4) {
    unsigned long long* traces = SharedShadow(block, words).traces + at / 4;
    const std::uint64_t own_bit = std::uint64_t{1} << at / 4 % 64;
    std::uint64_t other = 0;
    if (Kind == Tracing::read) {
      other = cuvet_race_of_read(traces, words, barrier_time, bits_of(mine), (written & own_bit) != 0);
    } else if (Kind == Tracing::write_among_reads) {
      written |= own_bit;
      other = cuvet_race_of_write(traces, words, barrier_time, bits_of(mine));
    } else if (const std::uint64_t old = exchange(*traces, bits_of(mine)); as_trace(old).time >= barrier_time) {
      other = cuvet_race_with(old, barrier_time, bits_of(mine));
    }
    if (other != 0)
      cuvet_report(launch, check, at, static_cast<std::uint32_t>(as_trace(other).check),
                   static_cast<std::uint32_t>(as_trace(other).thread));
  }
  return written;
}

#define CUVET_TRACER(kind)                                                                                          \
  extern "C" __device__ std::uint64_t cuvet_trace_##kind(                                                           \
      const Launch* launch, BlockState* block, std::uint32_t words, std::uint32_t now, std::uint32_t barrier_time,  \
      std::uint64_t written, std::uint32_t address, std::uint32_t size, std::uint32_t check, std::uint32_t value) { \
    return trace<Tracing::kind>(launch, block, words, now, barrier_time, written, address, size, check, value);     \
  }
CUVET_TRACER(read)
CUVET_TRACER(write)
CUVET_TRACER(write_among_reads)
#undef CUVET_TRACER

}  // namespace cuvet::abi
