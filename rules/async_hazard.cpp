#include "rules/rules.hpp"

namespace cuvet::rules {

Finding pending_source_disturbed(const Copy& copy, const Call& noticed_at, Disturbance how, const Evidence& evidence) {
  const bool freed = how == Disturbance::freed;
  Finding finding{
      .rule = Rule::async_hazard,
      // The driver waits for a copy before it frees, though it does not promise to; and a copy that has run by now
      // may have won its race this time.
      .level = how == Disturbance::changed ? Level::error : Level::warning,
      .stack = copy.call.stack,
      .message = text("the source of {} was {} {}", copy.call.name, freed ? "freed" : "changed",
                      how == Disturbance::changed_without_waiting ? "with no wait for the copy"
                                                                  : "while the copy was still queued"),
      .help = "wait for the copy first, with cudaStreamSynchronize or an event, or give each copy a buffer of its own"};
  const std::string place = evidence.locate(copy.from->address, StackId::none, finding);
  finding.details.push_back(text("it copies {} from {}", bytes(copy.width), place));
  finding.notes.insert(finding.notes.begin(),
                       {text("{} this {}", freed ? "it was freed by" : "the change was made before", noticed_at.name),
                        noticed_at.stack});
  return finding;
}

}  // namespace cuvet::rules
