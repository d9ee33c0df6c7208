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

__device__ __forceinline__ Trace trace_in(const unsigned long long& cell) { return as_trace(peek(cell)); }

__device__ __forceinline__ Trace exchange(unsigned long long& cell, const Trace& trace) {
  unsigned long long bits = 0;
  memcpy(&bits, &trace, sizeof bits);
  __builtin_assume(__isGlobal(&cell));
  return as_trace(atomicExch(&cell, bits));
}

class Racer {
 public:
  // `offset` is that of the word in the block's shared memory.
  __device__ Racer(Thread& thread, std::uint32_t offset, const Trace& mine)
      : thread_(thread), shadow_(thread), offset_(offset), mine_(mine) {}

  __device__ __forceinline__ void reads() {
    const Trace first = trace_in(read(0)), second = trace_in(read(1));
    // Reads by two warps race with every write that this one would.
    const bool is_covered = covers(first) && covers(second) && warp_of(first) != warp_of(second);
    if (!is_covered) {
      const Trace old = exchange(read(0), mine_);
      const bool is_better = warp_of(old) != warp_of(mine_) || !is_recent(second) || warp_of(second) == warp_of(mine_);
      if (is_recent(old) && old.thread != mine_.thread && is_better) exchange(read(1), old);
      __threadfence_block();
    }
    const Trace write = trace_in(last_write());
    const bool wrote_it_too = write.is_repeated != 0 && (thread_.written & own_bit()) != 0;
    if (write.is_unchanged == 0 && !wrote_it_too) report_if_unordered(write);
  }

  // For a write that no read can accompany.
  __device__ __forceinline__ void writes() {
    const Trace old = exchange(last_write(), mine_);
    if (!is_same_value(old)) report_if_unordered(old);
  }

  __device__ __forceinline__ void writes_among_reads() {
    thread_.written |= own_bit();
    const Trace seen = trace_in(last_write());
    if (is_same_value(seen)) {
      mine_.is_unchanged = !is_recent(seen) || seen.is_unchanged != 0;
      mine_.is_repeated = seen.is_repeated != 0 || seen.thread != mine_.thread;
    }
    const Trace old = exchange(last_write(), mine_);
    if (is_same_value(old)) {
      if (is_same_value(seen) || old.thread == mine_.thread) return;
      mine_.is_repeated = 1;
      exchange(last_write(), mine_);
      return;
    }
    report_if_unordered(old);
    __threadfence_block();
    report_if_unordered(trace_in(read(0)));
    report_if_unordered(trace_in(read(1)));
  }

 private:
  [[nodiscard]] __device__ unsigned long long& last_write() const { return shadow_.writes[offset_ / 4]; }
  [[nodiscard]] __device__ unsigned long long& read(int which) const { return shadow_.reads[which][offset_ / 4]; }
  __device__ static std::uint32_t warp_of(const Trace& trace) { return static_cast<std::uint32_t>(trace.thread) / 32; }
  [[nodiscard]] __device__ std::uint64_t own_bit() const { return std::uint64_t{1} << offset_ / 4 % 64; }
  [[nodiscard]] __device__ bool is_recent(const Trace& trace) const { return trace.time >= thread_.barrier_time; }
  [[nodiscard]] __device__ bool covers(const Trace& read) const {
    return is_recent(read) && (mine_.bytes & ~read.bytes) == 0;
  }
  [[nodiscard]] __device__ bool is_same_value(const Trace& write) const {
    return write.time != 0 && write.is_atomic == 0 && mine_.is_atomic == 0 && write.bytes == mine_.bytes &&
           write.value == mine_.value;
  }

  __device__ __forceinline__ void report_if_unordered(const Trace& other) const {
    if (!is_recent(other) || other.thread == mine_.thread || (other.bytes & mine_.bytes) == 0) return;
    if (other.is_atomic != 0 && mine_.is_atomic != 0) return;
    if (warp_of(other) == warp_of(mine_) && other.time < thread_.now) return;
    cuvet_report(thread_.launch, static_cast<std::uint32_t>(mine_.check), offset_,
                 static_cast<std::uint32_t>(other.check), static_cast<std::uint32_t>(other.thread));
  }

  Thread& thread_;
  SharedShadow shadow_;
  std::uint32_t offset_;
  Trace mine_;
};

// `value` is a hash of what is stored, or any_value for an atomic operation.
template <void (Racer::*Action)()>
__device__ __forceinline__ void trace(Thread* thread, std::uint64_t address, std::uint32_t size, std::uint32_t check,
                                      std::uint32_t value) {
  __builtin_assume(__isLocal(thread));
  if (thread->now == Thread::end_of_time) return;
  for_each_word(*thread, address, size, [&](std::uint32_t at, std::uint32_t bytes) {
    Trace mine{thread->now, thread->index, check, bytes};
    if (Action != &Racer::reads) mine.is_atomic = value == any_value, mine.value = value * 0x9E37'79B1 >> 22;
    (Racer(*thread, at, mine).*Action)();
  });
}

extern "C" __device__ __noinline__ void cuvet_trace_read(Thread* thread, std::uint64_t address, std::uint32_t size,
                                                         std::uint32_t check, std::uint32_t value) {
  trace<&Racer::reads>(thread, address, size, check, value);
}

extern "C" __device__ __noinline__ void cuvet_trace_write(Thread* thread, std::uint64_t address, std::uint32_t size,
                                                          std::uint32_t check, std::uint32_t value) {
  trace<&Racer::writes>(thread, address, size, check, value);
}

extern "C" __device__ __noinline__ void cuvet_trace_write_among_reads(Thread* thread, std::uint64_t address,
                                                                      std::uint32_t size, std::uint32_t check,
                                                                      std::uint32_t value) {
  trace<&Racer::writes_among_reads>(thread, address, size, check, value);
}

}  // namespace cuvet::abi
