// The images that a watched process has loaded, and what their PTX says of each kernel.
#pragma once

#include "binary/address_space.hpp"
#include "binary/device/device_image.hpp"
#include "channel/questions.hpp"

namespace cuvet {

class DeviceImages {
 public:
  explicit DeviceImages(AddressSpace& space) : space_(space) {}

  void add(ImageId id, Image image);

  KernelFacts read_kernel(const message::KernelName& kernel, const Places& launch);
  bool may_assert(const message::KernelName& kernel);
  Rehearsal rehearse(const message::KernelName& kernel, const LaunchInput& input);
  InstrumentedKernel instrument(const message::KernelName& kernel, bool thorough, std::span<const Slot> slots);

 private:
  struct Kept {
    Image image;
    Binary* home = nullptr;  // the file that holds it, if one does
    std::optional<DeviceImage> code;
  };

  const ptx::Program* ptx_of(const message::KernelName& kernel);
  void make_readable(Frame& frame);

  AddressSpace& space_;
  std::map<ImageId, Kept> images_;
  std::map<std::string, std::string> demangled_;
};

}  // namespace cuvet
