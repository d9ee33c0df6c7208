// Keeps track of the bytes that have been written, in shared and in global memory.
#pragma once

#include "ptx/instrument/support/barriers.cuh"
#include "ptx/instrument/support/bounds.cuh"

namespace cuvet::abi {

__device__ __forceinline__ std::uint64_t fresh_taint(std::uint32_t check, std::uint64_t address) {
  return std::uint64_t{check + 1} << Taint::address_bits | address % (std::uint64_t{1} << Taint::address_bits);
}

__device__ __forceinline__ bool is_shared(std::uint64_t address) {
  return __isShared(reinterpret_cast<const void*>(address)) != 0;
}

// Calls `visit` with the offset of the first byte that an access to shared memory has in each word.
template <class Visit>
__device__ __forceinline__ void for_each_word(const Thread& thread, std::uint64_t address, std::uint32_t size,
                                              Visit visit) {
  const std::uint32_t begin =
      shared_offset(static_cast<std::uint32_t>(__cvta_generic_to_shared(reinterpret_cast<const void*>(address))));
  const std::uint32_t end = min(begin + size, 4 * thread.words);
#pragma unroll 1
  for (std::uint32_t at = begin; at < end; at = at / 4 * 4 + 4) visit(at);
}

// Calls `visit` with each word of a buffer's bitmap that an access to global memory has bits in, and those bits.
// False if there is no bitmap.
template <class Visit>
__device__ __forceinline__ bool for_each_mark(const Thread& thread, std::uint64_t address, std::uint32_t size,
                                              Visit visit) {
  const Buffer buffer = buffer_at(*thread.launch, address);
  if (buffer.written == nullptr) return false;
  const std::uint64_t begin = address - buffer.start, end = begin + size < buffer.size ? begin + size : buffer.size;
#pragma unroll 1
  for (std::uint64_t at = begin, next = 0; at < end; at = next) {
    next = at / 32 * 32 + 32 < end ? at / 32 * 32 + 32 : end;
    visit(buffer.written[at / 32], static_cast<std::uint32_t>(((std::uint64_t{1} << (next - at)) - 1) << at % 32));
  }
  return true;
}

// An element is tainted only if none of its bytes was written, so a struct's padding taints none of its members.
__device__ __forceinline__ std::uint64_t taint_at(const Thread& thread, std::uint64_t address, std::uint32_t size,
                                                  std::uint32_t check) {
  bool is_clean = false;
  if (!is_shared(address)) {
    const auto test = [&](const volatile std::uint32_t& marks, std::uint32_t bits) { is_clean |= (marks & bits) != 0; };
    return is_global(address) && for_each_mark(thread, address, size, test) && !is_clean ? fresh_taint(check, address)
                                                                                         : 0;
  }
  std::uint64_t taint = 0;
  const SharedShadow shadow(thread.block, thread.words);
  for_each_word(thread, address, size, [&](std::uint32_t at) {
    const WordState state = shadow.states[at / 4];
    is_clean |= state == WordState::clean;
    if (taint == 0) taint = state == WordState::tainted ? shadow.taints[at / 4] : fresh_taint(check, at);
  });
  return is_clean ? 0 : taint;
}

// Shared memory passes a taint on, unless it is that of less than a word.
__device__ __forceinline__ void mark_written(const Thread& thread, std::uint64_t address, std::uint32_t size,
                                             std::uint64_t taint) {
  if (is_shared(address)) {
    const SharedShadow shadow(thread.block, thread.words);
    const bool is_tainted = taint != 0 && size >= 4;
    for_each_word(thread, address, size, [&](std::uint32_t at) {
      if (is_tainted) shadow.taints[at / 4] = taint, __threadfence_block();
      shadow.states[at / 4] = is_tainted ? WordState::tainted : WordState::clean;
    });
  } else if (is_global(address)) {
    for_each_mark(thread, address, size, [](std::uint32_t& marks, std::uint32_t bits) { atomicOr(&marks, bits); });
  }
}

extern "C" __device__ __noinline__ void cuvet_mark_written(const Thread* thread, std::uint64_t address,
                                                           std::uint32_t size) {
  mark_written(*thread, address, size, 0);
}

}  // namespace cuvet::abi
