// The questions that rules may ask of the driver, the process and its binaries. No answer changes the program.
#pragma once

#include <optional>

#include "model/events.hpp"
#include "model/memory.hpp"

namespace cuvet {

// What the operating system has at an address.
enum class Mapping : std::uint8_t {
  none,
  host,   // ordinary memory that host code can read
  stack,  // the same, in a thread's stack
  other   // reserved or owned by a device driver
};

class World {
 public:
  virtual ~World() = default;

  // The driver's pointer attributes: the authority for whatever the range table does not know.
  virtual std::optional<Allocation> ask_driver(Address address) = 0;
  virtual std::optional<Limits> limits(const Launch& launch) = 0;
  // Whether kernels can use ordinary host memory here (HMM, ATS).
  virtual bool device_reaches_host() = 0;

  // Whether the host can read managed memory while kernels run.
  virtual bool host_reaches_managed() = 0;
  virtual bool has_passed(Marker marker) = 0;
  // False in a dry run that skips every launch.
  virtual bool kernels_execute() = 0;

  // The program's own bytes; none if they cannot be read. At most a page.
  virtual Blob read(Address address, Bytes size) = 0;
  virtual Mapping mapping(Address address) = 0;
  // `running` is the stack of the call now in progress on this thread, or none. A quick answer may be out of
  // date: ask with `confirm` before accusing.
  virtual std::optional<HostObject> host_object(Address address, StackId running, bool confirm) = 0;

  virtual std::string demangle(const std::string& name) = 0;
  virtual ResultUse result_use(StackId call) = 0;

  // The type of a host global, as a signature's only parameter.
  virtual Signature layout_of(Address global) = 0;
  // True where that is unknown. It is slow.
  virtual bool may_assert(const Kernel& kernel) = 0;
  virtual Rehearsal rehearse(const Kernel& kernel, const LaunchInput& input) = 0;

  // `launch` is the stack of a launch of the kernel.
  const KernelFacts& facts(const Kernel& kernel, StackId launch) {
    if (!kernel.facts) kernel.facts = read_facts(kernel, launch);
    return *kernel.facts;
  }

 private:
  virtual KernelFacts read_facts(const Kernel& kernel, StackId launch) = 0;
};

}  // namespace cuvet
