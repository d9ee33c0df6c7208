// A texture over linear memory that the driver refused to make. The Failure follows.
#pragma once

#include <optional>

#include "model/types.hpp"

namespace cuvet::event {

struct TextureRefused {
  Address start{};
  Bytes texel = 0;  // 0 for a format that cuvet does not know
  std::uint64_t width = 0, height = 1;
  std::optional<Bytes> pitch = {};  // of a two-dimensional one

  // What the device asks of such a texture.
  Bytes start_alignment = 0, pitch_alignment = 0;
  std::uint64_t max_width = 0, max_height = 1;
};

}  // namespace cuvet::event
