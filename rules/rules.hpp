// The checks. Each is a function of an event and the evidence, and changes nothing.
#pragma once

#include "rules/evidence.hpp"

namespace cuvet::rules {

// Before the copy runs, since passing the end of host memory may crash the program.
Verdict host_copy_overflow(const Copy& copy, const Evidence& evidence);
Verdict device_copy_overflow(const Copy& copy, bool failed, const Evidence& evidence);
Verdict copy_direction(const Copy& copy, bool failed, const Evidence& evidence);

// Explains a launch that the driver refused.
Verdict launch_limit(const Launch& launch, const Evidence& evidence);

Finding unchecked_error(const Failure& failure);

// A kernel has faulted, and these are the launches that may have done it: the newest from each call site.
struct Fault {
  struct Candidate {
    const PastLaunch* launch;
    std::uint64_t count;  // unfinished launches from the same site
  };

  int code = 0;
  std::vector<Candidate> candidates;
  bool incomplete = false;  // older launches have left the ring
};

Verdict host_pointer_after_fault(const Fault& fault, const Evidence& evidence);
Finding device_fault(const Fault& fault, const Failure& failure, const Evidence& evidence);

}  // namespace cuvet::rules
