// The random choices of generated kernels.
#pragma once

#include <rapidcheck.h>

namespace cuvet::ptx::instrument {

// Both limits are included.
inline std::int64_t any_between(std::int64_t low, std::int64_t high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}
inline unsigned pick(unsigned below) { return static_cast<unsigned>(any_between(0, below - 1)); }
inline bool flip() { return pick(2) == 0; }

template <class T>
T one_of(const std::vector<T>& all) {
  return all.at(pick(static_cast<unsigned>(all.size())));
}

}  // namespace cuvet::ptx::instrument
