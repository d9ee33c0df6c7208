// Looks pointers up in the table of live buffers, and records accesses outside their bounds.
#pragma once

#include "ptx/instrument/support/log.cuh"

// Indices into the table of buffers. They are only guesses, so threads may race on them, and the table may change.
extern "C" __device__ std::uint32_t cuvet_hints[];

namespace cuvet::abi {

// The last entry of the table that starts at or before an address, or else the first.
__device__ __forceinline__ const Buffer* entry_for(const Buffer* table, std::uint32_t capacity, std::uint64_t address) {
#pragma unroll 1
  for (std::uint32_t step = capacity / 2; step != 0; step /= 2) {
    if (table[step].start <= address) table += step;
  }
  return table;
}

// The live buffer that holds an address; an empty one if none does.
__device__ __forceinline__ Buffer buffer_at(const Launch& launch, std::uint64_t address) {
  const Buffer* found = entry_for(launch.buffers, static_cast<std::uint32_t>(launch.capacity), address);
  return address - found->start < found->size ? *found : Buffer{};
}

__device__ __forceinline__ bool is_global(std::uint64_t address) {
  return __isGlobal(reinterpret_cast<const void*>(address)) != 0;
}

// The bounds of a pointer that was read from memory. It may be the end of the buffer before, or a biased pointer.
extern "C" __device__ Bounds cuvet_look_up(const Buffer* table, std::uint64_t capacity, std::uint64_t pointer,
                                           std::uint64_t tag) {
  __builtin_assume(__isGlobal(table));
  const auto entries = static_cast<std::uint32_t>(capacity);
  std::uint32_t& hint = cuvet_hints[static_cast<std::uint32_t>(pointer >> 9) * 0x9E37'79B1 >> (32 - hint_bits)];
  Buffer buffer = table[hint & (entries - 1)];
  if (pointer - buffer.start >= buffer.size) {
    if (!is_global(pointer)) return {0, Bounds::any_size, tag};
    const Buffer* found = entry_for(table, entries, pointer);
    buffer = *found;
    if (pointer - buffer.start >= buffer.size) return {0, 0, tag | Bounds::may_go_anywhere};
    hint = static_cast<std::uint32_t>(found - table);
  }
  return {buffer.start, buffer.size, tag | (pointer == buffer.start ? Bounds::may_go_below : Bounds::may_go_anywhere),
          buffer.written};
}

__device__ __forceinline__ bool holds(std::uint64_t start, std::uint64_t size, const Suspect& suspect) {
  const std::uint64_t offset = suspect.address - start;
  return offset < size && suspect.extent <= size - offset;
}

__device__ __forceinline__ bool is_wrong(const Launch& launch, const Suspect& suspect) {
  if (suspect.extent == 0) return false;
  if (((suspect.address + suspect.phase) & (suspect.alignment - 1)) != 0) return true;
  if (holds(suspect.start, suspect.size, suspect)) return false;
  if ((suspect.tag & (suspect.address < suspect.start ? Bounds::may_go_below : Bounds::may_go_above)) == 0) return true;
  if (!is_global(suspect.address)) return false;
  const Buffer buffer = buffer_at(launch, suspect.address);
  return !holds(buffer.start, buffer.size, suspect);
}

// Records those of the first `count` Suspects that are wrong, and returns 1 if any is. `place` is their local address.
extern "C" __device__ __noinline__ std::uint64_t cuvet_examine(const Launch* launch, std::uint64_t place,
                                                               std::uint32_t count) {
  const Suspect* suspect = static_cast<const Suspects*>(__cvta_local_to_generic(place))->all;
  bool has_found = false;
#pragma unroll 1
  for (; count != 0; --count, ++suspect) {
    if (!is_wrong(*launch, *suspect)) continue;
    has_found = true;
    record(*launch, suspect->check, [&](volatile Record& entry) {
      entry.address = suspect->address;
      entry.extent = suspect->extent;
      entry.bounds.start = suspect->start;
      entry.bounds.size = suspect->size;
      entry.bounds.tag = suspect->tag;
    });
  }
  return has_found ? 1 : 0;
}

}  // namespace cuvet::abi
