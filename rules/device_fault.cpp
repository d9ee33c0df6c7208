#include "rules/rules.hpp"

namespace cuvet::rules {

Finding device_fault(const Fault& fault, const Failure& failure, const Evidence& evidence) {
  Finding finding{.rule = "device-fault",
                  .stack = failure.call.stack,
                  .message = text("a kernel faulted with {}", status::name(fault.code, failure.call.api)),
                  .help = "compute-sanitizer names the faulting line inside the kernel"};
  for (const Fault::Candidate& candidate : fault.candidates) {
    const PastLaunch& launch = *candidate.launch;
    finding.notes.push_back(
        {text("{} had not finished", evidence.kernel_name(*launch.kernel, launch.stack)), launch.stack});
  }
  if (fault.candidates.size() == 1) finding.stack = fault.candidates[0].launch->stack;
  return finding;
}

}  // namespace cuvet::rules
