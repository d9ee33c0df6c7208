// In assembly, because GCC takes a function that only calls __builtin_prefetch to do nothing, and may drop its calls.
// Any address will do: a prefetch never faults.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cuvet {

inline constexpr std::size_t cache_line = 64;

[[gnu::always_inline]] inline void prefetch(std::uintptr_t address) {
  asm volatile("prefetcht0 (%0)" : : "r"(address));
}

[[gnu::always_inline]] inline void prefetch_to_write(const void* place) {
  asm volatile("prefetchw (%0)" : : "r"(place));
}

}  // namespace cuvet
