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
  __device__ SharedShadow(BlockState* block, std::uint32_t words)
      : states(reinterpret_cast<WordState*>(block + 1)),
        traces(reinterpret_cast<unsigned long long*>(states + words)),
        taints(traces + 3 * words) {}

  WordState* states;
  unsigned long long* traces;  // three arrays: of the write, and of each read
  unsigned long long* taints;
};

// In a cluster, the high bits of a shared address name the block.
__device__ __forceinline__ std::uint32_t shared_offset(std::uint32_t address) { return address % (1 << 24); }

// Reads what another thread of the block may be writing.
__device__ __forceinline__ unsigned long long peek(const unsigned long long& cell) {
  unsigned long long value = 0;
  asm volatile("ld.relaxed.cta.global.u64 %0, [%1];" : "=l"(value) : "l"(&cell) : "memory");
  return value;
}

__device__ __forceinline__ unsigned long long exchange(unsigned long long& cell, unsigned long long value) {
  asm volatile("atom.global.exch.b64 %0, [%1], %0;" : "+l"(value) : "l"(&cell) : "memory");
  return value;
}

__device__ __forceinline__ std::uint32_t threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ __forceinline__ std::uint32_t thread_index() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ bool is_first_of(std::uint32_t lanes) {
  return (lanes & ((1U << thread_index() % 32) - 1)) == 0;
}

// Each multiprocessor has a share of the slots, which stays in its cache, and the warp's number is a guess at a free
// one in it. A search of all slots may miss the free ones while other blocks come and go, so it goes round several
// times.
extern "C" __device__ __noinline__ std::uint32_t cuvet_take_slot(Scratch* scratch, std::uint32_t slots) {
  constexpr std::uint32_t rounds = 8;
  std::uint32_t processor = 0, processors = 0, warp = 0;
  asm("mov.u32 %0, %%smid; mov.u32 %1, %%nsmid; mov.u32 %2, %%warpid;" : "=r"(processor), "=r"(processors), "=r"(warp));
  const std::uint32_t first = processor * slots / processors, share = (processor + 1) * slots / processors - first;
  const std::uint32_t guess = warp / ((threads_in_block() + 31) / 32);
#pragma unroll 1
  for (std::uint32_t step = 0; step < share + rounds * slots; ++step) {
    const std::uint32_t slot = step < share ? first + (guess + step) % share : (first + step) % slots;
    if (atomicCAS(&scratch->is_taken[slot], 0, 1) == 0) return slot;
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

struct TakenSlot {
  BlockState* block;  // null if there is none
  std::uint64_t words;
};

// Starts a kernel that has block barriers or shared memory. `check` is for finding no slot.
extern "C" __device__ TakenSlot cuvet_block_begins(const Launch* launch, SlotUse use, std::uint32_t check) {
  if (launch->slots == 0) return {};
  const std::uint32_t number = broadcast(thread_index() == 0 ? cuvet_take_slot(launch->scratch, launch->slots) : 0);
  if (number == Scratch::most_slots) return cuvet_report(launch, check, 0, 0, 0), TakenSlot{};

  auto* slot = reinterpret_cast<uint4*>(reinterpret_cast<char*>(launch->scratch + 1) +
                                        number * slot_bytes(launch->shared_words));
  const auto words = use == SlotUse::barriers ? 0 : static_cast<std::uint32_t>(shadow_words(launch->shared_words));
  const std::uint32_t traces = use == SlotUse::reads ? 3 : use == SlotUse::writes ? 1 : 0;
  const std::uint32_t end = (sizeof(BlockState) + words * (1 + 8 * traces)) / sizeof *slot;
#pragma unroll 1
  for (std::uint32_t at = thread_index(); at < end; at += threads_in_block()) slot[at] = {};
  __syncthreads();
  return {reinterpret_cast<BlockState*>(slot), words};
}

extern "C" __device__ void cuvet_thread_ends(const Launch* launch, BlockState* block) {
  const std::uint32_t lanes = __activemask(), count = __popc(lanes);
  __syncwarp(lanes);
  if (block == nullptr || !is_first_of(lanes)) return;
  __threadfence_block();
  if (atomicAdd(&block->ended, count) + count != threads_in_block()) return;
  __threadfence();
  const auto offset =
      static_cast<std::uint32_t>(reinterpret_cast<char*>(block) - reinterpret_cast<char*>(launch->scratch + 1));
  atomicExch(&launch->scratch->is_taken[offset / static_cast<std::uint32_t>(slot_bytes(launch->shared_words))], 0);
}

// The functions below take the number of barriers that the thread has reached. No thread can be two ahead of another,
// so two places in the block's state serve all barriers in turn.

extern "C" __device__ void cuvet_arrive(const Launch* launch, BlockState* block, std::uint32_t barriers,
                                        std::uint32_t check) {
  if (block == nullptr || !is_first_of(__activemask())) return;
  constexpr unsigned index_bits = 10;
  unsigned long long& last = block->barriers[barriers % 2].arrival;
  const unsigned long long arrival = (std::uint64_t{barriers} << 32 | check << index_bits) | thread_index();
  if (peek(last) >> index_bits == arrival >> index_bits) return;
  const unsigned long long other = exchange(last, arrival);
  if (other >> 32 != arrival >> 32 || other >> index_bits == arrival >> index_bits) return;
  cuvet_report(launch, check, 0, static_cast<std::uint32_t>(other) >> index_bits, other % (1 << index_bits));
}

extern "C" __device__ void cuvet_leave_time(BlockState* block, std::uint32_t barriers, std::uint32_t barrier_time,
                                            std::uint32_t now) {
  if (block == nullptr || now == barrier_time) return;
  if (is_first_of(__match_any_sync(__activemask(), now))) atomicMax(&block->barriers[barriers % 2].latest, now);
}

extern "C" __device__ std::uint64_t cuvet_time_after_barrier(BlockState* block, std::uint32_t barriers,
                                                             std::uint32_t barrier_time) {
  const auto latest = block != nullptr ? static_cast<std::uint32_t>(peek(block->barriers[barriers % 2].latest)) : 0;
  return min(max(latest, barrier_time) + 1, Thread::end_of_time);
}

// Returns 1 if a warp function's mask leaves its caller out.
extern "C" __device__ std::uint64_t cuvet_check_mask(const Launch* launch, std::uint32_t mask, std::uint32_t check) {
  if ((mask >> thread_index() % 32 & 1) != 0) return 0;
  cuvet_report(launch, check, mask, 0, 0);
  return 1;
}

extern "C" __device__ std::uint64_t cuvet_time_after_warp_function(std::uint32_t mask, std::uint32_t now) {
  int all_equal = 0;
  __match_all_sync(mask, now, &all_equal);
  if (all_equal == 0) {
#pragma unroll 1
    for (std::uint32_t lanes = __ballot_sync(mask, 1); lanes != 0; lanes &= lanes - 1) {
      now = max(now, __shfl_sync(mask, now, __ffs(static_cast<int>(lanes)) - 1));
    }
  }
  return min(now + 1, Thread::end_of_time);
}

}  // namespace cuvet::abi
