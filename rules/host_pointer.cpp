#include <algorithm>

#include "rules/rules.hpp"
#include "rules/suspects.hpp"

namespace cuvet::rules {

Verdict host_pointer_after_fault(const Fault& fault, const Evidence& evidence) {
  // Where the device reaches host memory, a host pointer is not what faulted.
  if (fault.code != status::illegal_address || evidence.world.device_reaches_host()) return {};

  const PastLaunch* culprit = nullptr;
  std::vector<Suspect> suspects;
  for (const Fault::Candidate& candidate : fault.candidates) {
    std::vector<Suspect> found = host_suspects(*candidate.launch, evidence);
    if (found.empty()) continue;
    // Frameworks carry host addresses in most launches: a second explanation means that neither is known.
    if (culprit != nullptr) return {};
    culprit = candidate.launch;
    suspects = std::move(found);
  }
  if (culprit == nullptr) return {};

  std::stable_partition(suspects.begin(), suspects.end(), [](const Suspect& s) { return s.typed; });
  const Suspect& first = suspects.front();
  Finding finding{.rule = "host-pointer",
                  .level = first.typed ? Level::error : Level::warning,
                  .stack = culprit->stack,
                  .message = text("{} is given host memory through {}",
                                  evidence.kernel_name(*culprit->kernel, culprit->stack), first.argument),
                  .help = first.reference
                              ? "a reference passes a host address: take the parameter by value"
                              : "pass memory from cudaMalloc or cudaMallocManaged, and copy the data into it"};
  for (const Suspect& suspect : suspects) {
    const std::string place = evidence.locate(suspect.value, StackId::none, finding);
    finding.details.push_back(text("{} = {}, {}", suspect.path, hex(suspect.value), place));
  }
  if (culprit->graph_launch != StackId::none)
    finding.notes.push_back({"the graph was launched here", culprit->graph_launch});
  return finding;
}

}  // namespace cuvet::rules
