// Textures. Only one that the driver refuses is of interest.
#include "interpose/handlers.hpp"

namespace cuvet {
namespace {

Bytes channel_size(CUarray_format format) {
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8: return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF: return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT: return 4;
    default: return 0;
  }
}

void create_texture(Intercepted& hook, Unused, const CUDA_RESOURCE_DESC* resource) {
  if (hook.forward() != CUDA_ERROR_INVALID_VALUE || resource == nullptr) return;
  const auto of_device = [](CUdevice_attribute which) { return static_cast<Bytes>(driver().device_attribute(which)); };
  event::TextureRefused texture{.start_alignment = of_device(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)};
  if (resource->resType == CU_RESOURCE_TYPE_PITCH2D) {
    const auto& image = resource->res.pitch2D;
    texture.start = Address{image.devPtr};
    texture.texel = channel_size(image.format) * image.numChannels;
    texture.width = image.width;
    texture.height = image.height;
    texture.pitch = image.pitchInBytes;
    texture.pitch_alignment = of_device(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT);
    texture.max_width = of_device(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH);
    texture.max_height = of_device(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT);
  } else if (resource->resType == CU_RESOURCE_TYPE_LINEAR) {
    const auto& line = resource->res.linear;
    texture.start = Address{line.devPtr};
    texture.texel = channel_size(line.format) * line.numChannels;
    texture.width = line.sizeInBytes / std::max<Bytes>(texture.texel, 1);
  } else {
    return;
  }
  hook.session().tell(texture);
}

constexpr HandlerRow texture_rows[] = {row<PFN_cuTexObjectCreate_v5000, create_texture>("cuTexObjectCreate")};

}  // namespace

std::span<const HandlerRow> texture_handlers() { return texture_rows; }

}  // namespace cuvet
