// The checks. Each is a function of an event and the evidence, and changes nothing.
#pragma once

#include "rules/rehearsed.hpp"
#include "rules/suspects.hpp"

namespace cuvet::rules {

// Copies. Host memory is checked before the copy runs, since passing its end may crash the program.
Verdict host_copy_overflow(const Copy& copy, const Evidence& evidence);
Verdict device_copy_overflow(const Copy& copy, bool failed, const Evidence& evidence);
Verdict copy_direction(const Copy& copy, bool failed, const Evidence& evidence);
// A copy of the start of a buffer, judged by the type that kernels were given the buffer as. It stands only if no
// other copy completes it.
Verdict size_mismatch_by_type(const PartialCopy& copy, const Allocation& buffer, const Evidence& evidence);

// Launches that the driver refused, or whose arguments are wrong whatever the kernel does with them.
Verdict launch_limit(const Launch& launch, const Evidence& evidence);
Verdict argument_layout_mismatch(const Launch& launch, const Evidence& evidence);

// Launches, by what they certainly do.
Verdict missing_shared_memory(const Rehearsed& launch);
Verdict host_pointer(const Rehearsed& launch);
Verdict pointee_layout_mismatch(const Rehearsed& launch);
Verdict copy_size_mismatch(const Rehearsed& launch);

// Calls.
Finding unchecked_error(const Failure& failure);
Finding unchecked_call(const Call& call);

// A launch that may have caused a fault: the oldest unfinished one from its call site.
struct Candidate {
  PastLaunch past;
  Launch launch;
  std::uint64_t count = 0;  // unfinished launches from the same site
  std::vector<Suspect> suspects = {};
};

// The fault convicts these, which are the only explanation among the candidates.
Finding host_pointer_after_fault(const Candidate& culprit, const Evidence& evidence);
Finding missing_shared_memory_after_fault(const Candidate& culprit, const Evidence& evidence);
Finding device_fault(const std::vector<Candidate>& candidates, const Failure& failure, const Evidence& evidence);

}  // namespace cuvet::rules
