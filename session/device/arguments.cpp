#include "session/device/arguments.hpp"

#include <algorithm>
#include <cstring>

#include "session/host/loaded_files.hpp"

namespace cuvet {
namespace {

struct Packed {
  const std::uint8_t* data = nullptr;
  std::optional<Bytes> size;
};

Packed unpack(void** extra) {
  Packed packed;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      packed.data = static_cast<const std::uint8_t*>(extra[1]);
    } else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1] != nullptr) {
      packed.size = *static_cast<const std::size_t*>(extra[1]);
    } else {
      break;
    }
  }
  return packed;
}

std::span<const CUlaunchAttribute> attributes_of(const CUlaunchConfig& given) {
  return {given.attrs, given.attrs != nullptr ? given.numAttrs : 0};
}

bool can_read(const void* start, Bytes size) {
  return size == 0 || (was_readable(address_of(start)) && was_readable(address_of(start) + (size - 1)));
}

}  // namespace

Configuration configuration_of(const CUlaunchConfig& given) {
  Configuration configuration = shape_of(given);
  for (const CUlaunchAttribute& attribute : attributes_of(given)) {
    const CUlaunchAttributeValue& value = attribute.value;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) configuration.cooperative = value.cooperative != 0;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      configuration.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
  }
  return configuration;
}

bool is_device_updatable(const CUlaunchConfig& given) {
  const std::span<const CUlaunchAttribute> attributes = attributes_of(given);
  return std::any_of(attributes.begin(), attributes.end(), [](const CUlaunchAttribute& attribute) {
    return attribute.id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE &&
           attribute.value.deviceUpdatableKernelNode.deviceUpdatable != 0;
  });
}

std::optional<Bytes> packed_size(void** extra) { return unpack(extra).size; }

bool gather_arguments(const std::vector<Slot>& slots, void** parameters, void** extra,
                      std::span<std::uint8_t> arguments) {
  if (arguments.empty()) return true;
  if (parameters == nullptr) {
    const Packed packed = unpack(extra);
    const Bytes given = std::min(arguments.size(), packed.size.value_or(0));
    if (packed.data == nullptr || !can_read(packed.data, given)) return false;
    std::copy_n(packed.data, given, arguments.begin());
    return true;
  }
  if (!can_read(parameters, slots.size() * sizeof(void*))) return false;
  for (const Slot& slot : slots) {
    const void* value = *parameters++;
    if (!can_read(value, slot.size)) return false;
    std::memcpy(arguments.data() + slot.offset, value, slot.size);
  }
  return true;
}

void** pointers_to(const Launch& launch, CallMemory& memory, void* added) {
  const std::vector<Slot>& slots = launch.kernel->slots;
  const std::span<void*> pointers = memory.take<void*>(slots.size() + 1);
  for (std::size_t i = 0; i < slots.size(); ++i)
    pointers[i] = const_cast<std::uint8_t*>(launch.arguments.data()) + slots[i].offset;
  pointers.back() = added;
  return pointers.data();
}

}  // namespace cuvet
