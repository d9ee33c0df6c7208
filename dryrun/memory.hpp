// The stand-in's memory. Device addresses lie in a range that the host cannot touch, so they fault as real ones do,
// and their bytes are kept elsewhere.
#pragma once

#include <memory>

#include "dryrun/device.hpp"

namespace cuvet::dryrun {

struct Region {
  enum class Kind { device, mapped, variable, managed, pinned, registered };

  Kind kind;
  CUdeviceptr start;
  Bytes size;
  std::shared_ptr<std::uint8_t> bytes;
  CUcontext owner = nullptr;  // null for what outlives a context

  [[nodiscard]] bool is_on_device() const {
    return kind == Kind::device || kind == Kind::mapped || kind == Kind::variable;
  }
};

// These need the device's lock. `allocate` returns 0 when the device is full.
CUdeviceptr allocate(Region::Kind kind, Bytes size, CUcontext owner);
const Region* region_at(CUdeviceptr address);
bool is_device_address(CUdeviceptr address);  // allocated or not
void release(CUdeviceptr start);
void release_memory_of(CUcontext context);

}  // namespace cuvet::dryrun
