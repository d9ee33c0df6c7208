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

enum class Tracing : std::uint8_t { read, write, write_among_reads };

// Old code counts on a warp's running in step, and a lane that waits, or that makes a call alone, may fall behind. So a
// race with a read is recorded within the call that all lanes make, and no lane waits for the record.
__device__ __forceinline__ void report_race(const Launch* launch, const Trace& mine, std::uint32_t at,
                                            std::uint64_t other) {
  const Trace rival = as_trace(other);
  report<false>(launch, static_cast<std::uint32_t>(mine.check), at, static_cast<std::uint32_t>(rival.check),
                static_cast<std::uint32_t>(rival.thread));
}

// Traces an aligned access, and returns the new Thread::written. `place` is its offset, with its size in the high byte.
template <Tracing Kind>
__device__ __forceinline__ std::uint64_t trace(const Launch* launch, BlockState* block, std::uint64_t written,
                                               const Trace& mine, std::uint32_t barrier_time, std::uint32_t place) {
  const auto words = block != nullptr ? static_cast<std::uint32_t>(shadow_words(launch->shared_words)) : 0;
  const std::uint32_t begin = shared_offset(place), end = begin + (place >> 24);
  if (mine.time == Thread::end_of_time || end > 4 * words) return written;
  std::uint64_t other = 0;
  std::uint32_t where = 0;
#pragma unroll 1
  for (std::uint32_t at = begin; at < end; at += 4) {
    Racer racer{SharedShadow(block, words).traces + at / 4, words, barrier_time, mine};
    const std::uint64_t own_bit = std::uint64_t{1} << at / 4 % 64;
    if (Kind == Tracing::write_among_reads) written |= own_bit;
    const std::uint64_t found = Kind == Tracing::read    ? racer.reads((written & own_bit) != 0)
                                : Kind == Tracing::write ? racer.has_written_over(racer.replace(0, mine))
                                                         : racer.writes_among_reads();
    if (other == 0) other = found, where = at;
  }
  if (other != 0) report_race(launch, mine, where, other);
  return written;
}

// `value` is a hash of what is stored, or any_value for an atomic operation.
__device__ __forceinline__ Trace trace_of(Tracing kind, std::uint32_t now, std::uint32_t address, std::uint32_t size,
                                          std::uint32_t check, std::uint32_t value) {
  Trace mine{min(now, Thread::end_of_time), thread_index(), check, size < 4 ? ((1U << size) - 1) << address % 4 : 15};
  if (kind != Tracing::read) mine.is_atomic = value == any_value, mine.value = value * 0x9E37'79B1 >> 22;
  return mine;
}

// A kernel inlines cuvet_trace_KIND, which only packs the arguments of a call.
#define CUVET_TRACE_PARAMETERS                                                                                 \
  const Launch *launch, BlockState *block, std::uint32_t words, std::uint32_t now, std::uint32_t barrier_time, \
      std::uint64_t written, std::uint32_t address, std::uint32_t size, std::uint32_t check, std::uint32_t value
#define CUVET_TRACER(kind)                                                                                            \
  extern "C" __device__ __noinline__ std::uint64_t cuvet_whole_trace_of_##kind(                                       \
      const Launch* launch, BlockState* block, std::uint64_t written, std::uint64_t mine, std::uint32_t barrier_time, \
      std::uint32_t place) {                                                                                          \
    return trace<Tracing::kind>(launch, block, written, as_trace(mine), barrier_time, place);                         \
  }                                                                                                                   \
  extern "C" __device__ std::uint64_t cuvet_trace_##kind(CUVET_TRACE_PARAMETERS) {                                    \
    return cuvet_whole_trace_of_##kind(launch, block, written,                                                        \
                                       bits_of(trace_of(Tracing::kind, now, address, size, check, value)),            \
                                       barrier_time, shared_offset(address) | size << 24);                            \
  }
CUVET_TRACER(read)
CUVET_TRACER(write)
CUVET_TRACER(write_among_reads)
#undef CUVET_TRACER

extern "C" __device__ __noinline__ void cuvet_judge_write(const Launch* launch, std::uint64_t mine, std::uint64_t old,
                                                          std::uint32_t barrier_time, std::uint32_t at) {
  const std::uint64_t other = Racer{nullptr, 0, barrier_time, as_trace(mine)}.has_written_over(as_trace(old));
  if (other != 0) report_race(launch, as_trace(mine), at, other);
}

// The same as cuvet_trace_write, and faster, since it calls only if the word has been written since the barrier.
extern "C" __device__ std::uint64_t cuvet_trace_write_in_place(CUVET_TRACE_PARAMETERS) {
  const Trace mine = trace_of(Tracing::write, now, address, size, check, value);
  std::uint32_t at = shared_offset(address);
  if (mine.time == Thread::end_of_time || at + size > 4 * words) return written;
#pragma unroll 1
  for (std::uint32_t done = 0; done < size; done += 4, at += 4) {
    const std::uint64_t old = exchange(SharedShadow(block, words).traces[at / 4], bits_of(mine));
    if (as_trace(old).time >= barrier_time) cuvet_judge_write(launch, bits_of(mine), old, barrier_time, at);
  }
  return written;
}
#undef CUVET_TRACE_PARAMETERS

}  // namespace cuvet::abi
