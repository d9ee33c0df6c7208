// A thread's life under --thorough: the slot of its block, and the barriers that order its accesses.
//
// Each thread keeps a Lamport clock. A warp function moves its callers' clocks past the latest of them, and a block
// barrier does so for the block. So an access with an earlier time may be ordered, and one with no earlier time is not.
#pragma once

#include "model/instrumented_taints.hpp"
#include "ptx/instrument/support/log.cuh"

namespace cuvet::abi {

// The arrays that follow a block's state; see Scratch.
struct SharedShadow {
  __device__ explicit SharedShadow(const Thread& thread)
      : states(reinterpret_cast<WordState*>(thread.block + 1)),
        writes(reinterpret_cast<unsigned long long*>(states + thread.words)),
        reads{writes + thread.words, writes + 2 * thread.words},
        taints(writes + 3 * thread.words) {}

  WordState* states;
  unsigned long long *writes, *reads[2], *taints;
};

__device__ __forceinline__ bool is_shared(std::uint64_t address) {
  return __isShared(reinterpret_cast<const void*>(address)) != 0;
}

// Calls `visit` for each word of an access to shared memory, with the offset of the first byte accessed in it, and a
// bit for each of those bytes.
template <class Visit>
__device__ __forceinline__ void for_each_word(const Thread& thread, std::uint64_t address, std::uint32_t size,
                                              Visit visit) {
  // In a cluster, the high bits of a shared address name the block.
  const auto begin =
      static_cast<std::uint32_t>(__cvta_generic_to_shared(reinterpret_cast<const void*>(address))) % (1 << 24);
  const std::uint32_t end = min(begin + size, 4 * thread.words);
#pragma unroll 1
  for (std::uint32_t at = begin, next = 0; at < end; at = next) {
    next = min(at / 4 * 4 + 4, end);
    visit(at, ((1U << (next - at)) - 1) << at % 4);
  }
}

// Reads what another thread of the block may be writing.
__device__ __forceinline__ unsigned long long peek(const unsigned long long& cell) {
  unsigned long long value = 0;
  asm volatile("ld.relaxed.cta.global.u64 %0, [%1];" : "=l"(value) : "l"(&cell) : "memory");
  return value;
}

__device__ __forceinline__ bool is_first_of(std::uint32_t lanes, const Thread& thread) {
  return (lanes & ((1U << thread.index % 32) - 1)) == 0;
}

__device__ __forceinline__ std::uint32_t threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }

// Blocks of one multiprocessor try the same slots first, which keeps those in the cache. The warp's number is a guess
// at a slot that the others have not taken.
__device__ __forceinline__ std::uint32_t take_slot(const Launch& launch) {
  std::uint32_t processor = 0, processors = 0, warp = 0;
  asm("mov.u32 %0, %%smid; mov.u32 %1, %%nsmid; mov.u32 %2, %%warpid;" : "=r"(processor), "=r"(processors), "=r"(warp));
  const std::uint32_t first = processor * launch.slots / processors + warp / ((threads_in_block() + 31) / 32);
#pragma unroll 1
  for (std::uint32_t step = 0; step < launch.slots; ++step) {
    const std::uint32_t slot = (first + step) % launch.slots;
    if (atomicCAS(&launch.scratch->is_taken[slot], 0, 1) == 0) return slot;
  }
  return Scratch::most_slots;
}

// Thread 0's number, passed on a bit at a time, since the kernel may have no shared memory to spare.
__device__ __forceinline__ std::uint32_t broadcast(std::uint32_t number) {
  std::uint32_t result = 0;
#pragma unroll 1
  for (std::uint32_t bit = 1; bit <= Scratch::most_slots; bit *= 2) {
    if (__syncthreads_or(static_cast<int>(number & bit)) != 0) result |= bit;
  }
  return result;
}

extern "C" __device__ void cuvet_thread_begins(Thread* thread, const Launch* launch) {
  thread->launch = launch;
  thread->block = nullptr;
  thread->written = thread->words = thread->barriers = thread->has_taints = 0;
  thread->now = thread->barrier_time = 1;
  thread->index = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

// Follows cuvet_thread_begins in a kernel that has block barriers or shared memory. `check` is for finding no slot.
extern "C" __device__ __noinline__ void cuvet_block_begins(Thread* thread, SlotUse use, std::uint32_t check) {
  const Launch& launch = *thread->launch;
  if (launch.slots == 0) return;
  thread->slot = broadcast(thread->index == 0 ? take_slot(launch) : 0);
  if (thread->slot == Scratch::most_slots) return cuvet_report(&launch, check, 0, 0, 0);

  auto* slot = reinterpret_cast<uint4*>(reinterpret_cast<char*>(launch.scratch + 1) +
                                        thread->slot * slot_bytes(launch.shared_words));
  thread->block = reinterpret_cast<BlockState*>(slot);
  thread->words = use == SlotUse::barriers ? 0 : static_cast<std::uint32_t>(shadow_words(launch.shared_words));
  const std::uint32_t traces = use == SlotUse::reads ? 3 : use == SlotUse::writes ? 1 : 0;
  const std::uint32_t end = (sizeof(BlockState) + thread->words * (1 + 8 * traces)) / sizeof *slot;
#pragma unroll 1
  for (std::uint32_t at = thread->index; at < end; at += threads_in_block()) slot[at] = {};
  __syncthreads();
}

extern "C" __device__ __noinline__ void cuvet_thread_ends(Thread* thread) {
  if (thread->block == nullptr) return;
  const std::uint32_t lanes = __activemask(), count = __popc(lanes);
  __syncwarp(lanes);
  if (!is_first_of(lanes, *thread)) return;
  __threadfence_block();
  if (atomicAdd(&thread->block->ended, count) + count != threads_in_block()) return;
  __threadfence();
  atomicExch(&thread->launch->scratch->is_taken[thread->slot], 0);
}

// No thread can be two barriers ahead of another, so two places in the block's state serve all barriers in turn.
// `check` is no_check for a barrier that threads may reach by different instructions, or that has no rival.
extern "C" __device__ __noinline__ void cuvet_barrier_reached(Thread* thread, std::uint32_t check) {
  if (thread->block == nullptr) return;
  BlockState::Barrier& barrier = thread->block->barriers[++thread->barriers % 2];
  if (thread->now != thread->barrier_time) {
    const std::uint32_t lanes = __match_any_sync(__activemask(), thread->now);
    if (is_first_of(lanes, *thread)) atomicMax(&barrier.latest, thread->now);
  }
  if (check == no_check || !is_first_of(__match_any_sync(__activemask(), check), *thread)) return;

  constexpr unsigned index_bits = 10;
  const unsigned long long arrival = (std::uint64_t{thread->barriers} << 32 | check << index_bits) | thread->index;
  if (peek(barrier.arrival) >> index_bits == arrival >> index_bits) return;
  const unsigned long long other = atomicExch(&barrier.arrival, arrival);
  if (other >> 32 != arrival >> 32 || other >> index_bits == arrival >> index_bits) return;
  cuvet_report(thread->launch, check, 0, static_cast<std::uint32_t>(other) >> index_bits, other % (1 << index_bits));
}

extern "C" __device__ void cuvet_barrier_passed(Thread* thread) {
  if (thread->block == nullptr) return;
  const auto latest = static_cast<std::uint32_t>(peek(thread->block->barriers[thread->barriers % 2].latest));
  thread->now = thread->barrier_time = min(max(latest, thread->barrier_time) + 1, Thread::end_of_time);
  thread->written = 0;
}

// Comes before a warp function. `orders` is 0 in a kernel whose races are not checked.
extern "C" __device__ __noinline__ void cuvet_warp_meets(Thread* thread, std::uint32_t mask, std::uint32_t check,
                                                         std::uint32_t orders) {
  if ((mask >> thread->index % 32 & 1) == 0) return cuvet_report(thread->launch, check, mask, 0, 0);
  if (orders == 0) return;
  std::uint32_t latest = thread->now;
  int all_equal = 0;
  __match_all_sync(mask, latest, &all_equal);
  if (all_equal == 0) {
#pragma unroll 1
    for (std::uint32_t lanes = __ballot_sync(mask, 1); lanes != 0; lanes &= lanes - 1) {
      latest = max(latest, __shfl_sync(mask, latest, __ffs(static_cast<int>(lanes)) - 1));
    }
  }
  thread->now = min(latest + 1, Thread::end_of_time);
}

}  // namespace cuvet::abi
