// Answers the rules' questions about the real process.
#pragma once

#include "session/device/guard_zones.hpp"
#include "session/device/kernels.hpp"
#include "session/device/markers.hpp"
#include "session/host/binary_facts.hpp"
#include "session/host/host_objects.hpp"
#include "session/host/loaded_files.hpp"

namespace cuvet {

// The rules ask under the session's lock. The session has put to the helper beforehand whatever a correct program
// raises, so only a suspected mistake makes other threads wait for an answer.
class ProcessWorld final : public World {
 public:
  ProcessWorld(Kernels& kernels, BinaryFacts& binaries, HostObjects& objects, GuardZones& guards, Markers& markers)
      : kernels_(kernels), binaries_(binaries), objects_(objects), guards_(guards), markers_(markers) {}

  // Mappings change between calls, so a snapshot serves one event.
  void end_event() { map_.reset(); }

  std::optional<Allocation> ask_driver(Address address) override {
    return guards_.as_asked_for(driver().pointer_attributes(address), address);
  }
  bool has_passed(Marker marker) override { return markers_.has_passed(marker); }
  std::optional<Limits> limits(const Launch& launch) override { return driver().limits(launch); }
  bool device_reaches_host() override;
  bool host_reaches_managed() override;
  bool kernels_execute() override;
  Blob read(Address address, Bytes size) override;
  Mapping mapping(Address address) override;
  std::optional<HostObject> host_object(Address address, StackId running, bool confirm) override {
    return objects_.find(address, running, confirm);
  }
  Signature layout_of(Address global) override { return binaries_.layout_of(global); }
  bool may_assert(const Kernel& kernel) override { return kernels_.may_assert(kernel); }
  Rehearsal rehearse(const Kernel& kernel, const LaunchInput& input) override {
    return kernels_.rehearse(kernel, input);
  }
  std::string demangle(const std::string& name) override { return binaries_.demangle(name); }
  ResultUse result_use(StackId call) override { return binaries_.result_use(call); }

 private:
  KernelFacts read_facts(const Kernel& kernel, StackId launch) override { return kernels_.read_facts(kernel, launch); }

  Kernels& kernels_;
  BinaryFacts& binaries_;
  HostObjects& objects_;
  GuardZones& guards_;
  Markers& markers_;
  std::optional<MemoryMap> map_;
};

}  // namespace cuvet
