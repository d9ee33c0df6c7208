// Why a texture could not be made, for unchecked-error.
#include "rules/rules.hpp"

namespace cuvet::rules {

std::optional<Reason> texture_refusal(const event::TextureRefused& texture, const Evidence& evidence) {
  const std::string use_pitched = "allocate the image with cudaMallocPitch, and pass the pitch that it returns";
  const Bytes row = saturating_multiply(texture.width, texture.texel), pitch = texture.pitch.value_or(row);
  if (pitch < row) {
    return Reason{{text("the pitch, {}, is less than a row: {} of {}", bytes(pitch), counted(texture.width, "texel"),
                        bytes(texture.texel))},
                  "a texture's pitch is in bytes, and its width in texels"};
  }
  if (texture.pitch && texture.pitch_alignment != 0 && pitch % texture.pitch_alignment != 0) {
    return Reason{{text("the pitch, {}, is no multiple of the device's texturePitchAlignment, {}", bytes(pitch),
                        texture.pitch_alignment)},
                  use_pitched};
  }
  if (!evidence.allocation_at(texture.start)) {
    return Reason{{text("its memory, {}, is not CUDA's", hex(texture.start))}, "make the texture over device memory"};
  }
  if (texture.start_alignment != 0 && raw(texture.start) % texture.start_alignment != 0) {
    return Reason{{text("its address, {}, is no multiple of the device's textureAlignment, {}", hex(texture.start),
                        texture.start_alignment)},
                  "begin the texture at the start of its buffer, and add the offset to each fetch"};
  }
  if (texture.width == 0 || texture.height == 0) return Reason{{"it has no texels"}, "give it a size"};
  if (texture.max_width != 0 && (texture.width > texture.max_width || texture.height > texture.max_height)) {
    return Reason{{text("it has {} by {} texels, and the device allows {} by {}", number(texture.width),
                        number(texture.height), number(texture.max_width), number(texture.max_height))},
                  "split the data among several textures"};
  }
  return {};
}

}  // namespace cuvet::rules
