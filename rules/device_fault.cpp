#include "rules/rules.hpp"

namespace cuvet::rules {

Finding device_fault(const std::vector<Candidate>& candidates, const Failure& failure, const Evidence& evidence) {
  Finding finding{.rule = "device-fault",
                  .stack = candidates.size() == 1 ? candidates[0].past.stack : failure.call.stack,
                  .message = text("a kernel faulted with {}", status::name(failure.code, failure.call.api)),
                  .help = "compute-sanitizer names the faulting line inside the kernel"};
  for (const Candidate& c : candidates) {
    finding.notes.push_back(
        {text("{} had not finished", evidence.kernel_name(*c.past.kernel, c.past.stack)), c.past.stack});
  }
  return finding;
}

}  // namespace cuvet::rules
