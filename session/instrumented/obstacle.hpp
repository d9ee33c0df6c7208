#pragma once

#include <string>
#include <string_view>

namespace cuvet {

// Why a kernel runs as built.
struct Obstacle {
  std::string words;             // they follow "kernels that"
  std::string_view remedy = {};  // empty if nothing helps

  explicit operator bool() const { return !words.empty(); }
};

}  // namespace cuvet
