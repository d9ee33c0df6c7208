// Answers the rules' questions about the real process.
#pragma once

#include "session/device/guard_zones.hpp"
#include "session/device/kernels.hpp"
#include "session/device/markers.hpp"
#include "session/host/call_sites.hpp"
#include "session/host/host_objects.hpp"
#include "session/host/loaded_files.hpp"

namespace cuvet {

// The rules ask under the session's lock. The session has put the usual questions to the helper beforehand, so their
// answers are at hand; only the details of a finding are still asked for.
class ProcessWorld final : public World {
 public:
  ProcessWorld(Remote& remote, Stacks& stacks, Kernels& kernels, CallSites& call_sites, HostObjects& objects,
               GuardZones& guards, Markers& markers)
      : remote_(remote),
        stacks_(stacks),
        kernels_(kernels),
        call_sites_(call_sites),
        objects_(objects),
        guards_(guards),
        markers_(markers) {}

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
  std::shared_ptr<HostWatch> watch_host(Address address, StackId running) override;
  Signature layout_of(Address global) override { return remote_.ask(message::ReadLayout{global}); }
  bool may_assert(const Kernel& kernel) override { return kernels_.may_assert(kernel); }
  Rehearsal rehearse(const Kernel& kernel, const LaunchInput& input) override {
    return kernels_.rehearse(kernel, input);
  }
  std::string demangle(const std::string& name) override;
  ResultUse result_use(StackId call) override { return call_sites_.result_use(call); }

 private:
  KernelFacts read_facts(const Kernel& kernel, StackId launch) override { return kernels_.read_facts(kernel, launch); }

  Remote& remote_;
  Stacks& stacks_;
  Kernels& kernels_;
  CallSites& call_sites_;
  HostObjects& objects_;
  GuardZones& guards_;
  Markers& markers_;
  std::optional<MemoryMap> map_;
  std::map<std::string, std::string> demangled_;
};

}  // namespace cuvet
