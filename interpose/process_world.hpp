// Answers the rules' questions about the real process.
#pragma once

#include <map>

#include "interpose/driver.hpp"
#include "interpose/loaded_files.hpp"
#include "interpose/remote.hpp"

namespace cuvet {

class ProcessWorld final : public World {
 public:
  ProcessWorld(const Driver& driver, Remote& remote, Stacks& stacks)
      : driver_(driver), remote_(remote), stacks_(stacks) {}

  // Mappings change between calls, so a snapshot serves one event.
  void end_event() { map_.reset(); }

  std::optional<Allocation> ask_driver(Address address) override { return driver_.pointer_attributes(address); }
  std::optional<Limits> limits(const Launch& launch) override { return driver_.limits(launch); }
  bool device_reaches_host() override;
  Mapping mapping(Address address) override;
  std::optional<HostObject> host_object(Address address, StackId running, bool confirm) override;
  std::string demangle(const std::string& name) override { return remote_.ask(message::Demangle{name}); }
  ResultUse result_use(StackId call) override;

 private:
  Signature read_signature(const Kernel& kernel, StackId launch) override;
  std::optional<HostObject> global_at(Address address, bool confirm);

  const Driver& driver_;
  Remote& remote_;
  Stacks& stacks_;
  std::optional<MemoryMap> map_;
  std::optional<bool> reaches_host_;
  std::map<Address, HostObject> globals_;  // by start; an empty one marks an address with no symbol
  std::unordered_map<StackId, ResultUse> result_uses_;
};

}  // namespace cuvet
