// A launch's shape and arguments, from the forms in which the driver takes them.
#pragma once

#include <cuda.h>

#include "model/events.hpp"
#include "session/call_memory.hpp"

namespace cuvet {

// For a CUlaunchConfig, without its attributes, and for any version of CUDA_KERNEL_NODE_PARAMS.
Configuration shape_of(const auto& p) {
  return {{p.gridDimX, p.gridDimY, p.gridDimZ}, {p.blockDimX, p.blockDimY, p.blockDimZ}, p.sharedMemBytes};
}

Configuration configuration_of(const CUlaunchConfig& given);
bool is_device_updatable(const CUlaunchConfig& given);

// The size of the buffer that a launch's `extra` names.
std::optional<Bytes> packed_size(void** extra);

// Fills `arguments`, which has the slots' total size, as the kernel gets them. False if they cannot be read: the driver
// has not seen them yet.
bool gather_arguments(const std::vector<Slot>& slots, void** parameters, void** extra,
                      std::span<std::uint8_t> arguments);

// The other way: gathered arguments as the driver takes them. It only reads them. `added` follows them.
void** pointers_to(const Launch& launch, CallMemory& memory, void* added = nullptr);

}  // namespace cuvet
