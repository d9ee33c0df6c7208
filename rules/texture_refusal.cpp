// Why a texture could not be made, for unchecked-error.
#include "rules/rules.hpp"

namespace cuvet::rules {

std::optional<Reason> texture_refusal(const event::TextureRefused& texture, const Evidence& evidence) {
  if (texture.pitch && texture.pitch_alignment != 0 && *texture.pitch % texture.pitch_alignment != 0) {
    const bool is_in_texels = *texture.pitch < saturating_multiply(texture.width, texture.texel);
    return Reason{{text("the pitch, {}, is no multiple of the device's texturePitchAlignment, {}",
                        bytes(*texture.pitch), texture.pitch_alignment)},
                  is_in_texels ? "the pitch is less than a row: give it in bytes, as cudaMallocPitch returns it"
                               : "allocate the image with cudaMallocPitch, and pass the pitch that it returns"};
  }
  if (!evidence.allocation_at(texture.start)) {
    return Reason{{text("its memory, {}, is not CUDA's", hex(texture.start))}, "make the texture over device memory"};
  }
  if (texture.start_alignment != 0 && raw(texture.start) % texture.start_alignment != 0) {
    return Reason{{text("its address, {}, is no multiple of the device's textureAlignment, {}", hex(texture.start),
                        texture.start_alignment)},
                  "begin the texture at the start of its buffer, and add the offset to each fetch"};
  }
  if (texture.max_width != 0 && (texture.width > texture.max_width || texture.height > texture.max_height)) {
    return Reason{{text("it has {} by {} texels, and the device allows {} by {}", number(texture.width),
                        number(texture.height), number(texture.max_width), number(texture.max_height))},
                  "split the data among several textures"};
  }
  return {};
}

}  // namespace cuvet::rules
