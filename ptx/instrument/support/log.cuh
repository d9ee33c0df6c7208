// The kernel's end of abi::Log.
#pragma once

#include "model/instrumented_abi.hpp"

// For each check: twice the number of the last launch that recorded it, plus one while the record is being written.
extern "C" __device__ unsigned long long cuvet_stamps[];

namespace cuvet::abi {

// True for the first thread of a launch that fails a check.
__device__ __forceinline__ bool try_to_claim(unsigned long long* stamp, unsigned long long recorded) {
  const unsigned long long seen = *static_cast<volatile unsigned long long*>(stamp);
  return seen != recorded && seen % 2 == 0 && atomicCAS(stamp, seen, recorded + 1) == seen;
}

// The same, but the others wait until that thread has written its record, because their own access may be the fault
// that ends the kernel.
__device__ __forceinline__ bool claim(unsigned long long* stamp, unsigned long long recorded) {
#pragma unroll 1
  for (int tries = 0; tries < 1 << 22; ++tries) {
    const unsigned long long seen = *static_cast<volatile unsigned long long*>(stamp);
    if (seen == recorded) return false;
    if (seen % 2 == 0 && atomicCAS(stamp, seen, recorded + 1) == seen) return true;
    __nanosleep(200);
  }
  return false;
}

// Records a failed check, once for each launch. `fill` sets the fields that the check's kind has.
template <bool Waits = true, class Fill>
__device__ __forceinline__ void record(const Launch& launch, std::uint32_t check, Fill fill) {
  if (!(Waits ? claim : try_to_claim)(&cuvet_stamps[check], 2 * launch.number)) return;
  volatile Record& entry = launch.log->records[atomicAdd(&launch.log->claimed, 1) % Log::capacity];
  if (entry.ready != 0) {
    atomicAdd(&launch.log->dropped, 1);
  } else {
    fill(entry);
    entry.check = check;
    entry.launch = launch.number;
    entry.block[0] = blockIdx.x;
    entry.block[1] = blockIdx.y;
    entry.block[2] = blockIdx.z;
    entry.thread[0] = threadIdx.x;
    entry.thread[1] = threadIdx.y;
    entry.thread[2] = threadIdx.z;
    __threadfence_system();
    entry.ready = 1;
    __threadfence_system();
    atomicAdd(&launch.log->written, 1);
  }
  __threadfence_system();
  atomicExch(&cuvet_stamps[check], 2 * launch.number);
}

// Records a check of --thorough. Record says what the values mean for each kind.
template <bool Waits = true>
__device__ __forceinline__ void report(const Launch* launch, std::uint32_t check, std::uint64_t address,
                                       std::uint32_t other_check, std::uint32_t other_thread) {
  record<Waits>(*launch, check, [&](volatile Record& entry) {
    entry.address = address;
    entry.other_check = other_check;
    entry.other_thread = other_thread;
  });
}

extern "C" __device__ __noinline__ void cuvet_report(const Launch* launch, std::uint32_t check, std::uint64_t address,
                                                     std::uint32_t other_check, std::uint32_t other_thread) {
  report(launch, check, address, other_check, other_thread);
}

}  // namespace cuvet::abi
