#include "rules/hang.hpp"

#include "rules/access_report.hpp"

namespace cuvet::rules {
namespace {

using Until = StuckLaunch::Until;

std::string hang_headline(const StuckLaunch& stuck, const std::string& subject) {
  const std::string time = text("{:.1f} s", stuck.seconds);
  switch (stuck.until) {
    case Until::timeout: return text("{} has run for {}, which is more than --timeout allows", subject, time);
    case Until::budget_spent: return text("{} had spun for {} when the dry run gave it up", subject, time);
    case Until::deadlock: return subject + " can never finish";
    default: return text("{} had run for {} when the process was ended", subject, time);
  }
}

void describe_threads(const ExecutingLaunch& launch, Finding& finding) {
  if (launch.site) {
    finding.device = launch.site;
    const std::string_view deed = !launch.deadlock.empty() ? std::string_view(launch.deadlock)
                                  : launch.polls           ? "spins here, and what it polls does not change"
                                                           : "keeps going round this loop";
    finding.details.push_back(text("{} {}", thread_name(*launch.site), deed));
  }
  finding.details.push_back(text("{} of {} had finished", number(launch.blocks_finished),
                                 counted(launch.configuration.grid.volume(), "block")));
}

std::string advice_on_hang(const StuckLaunch& stuck) {
  if (!stuck.executing) return "look for a loop or a wait that cannot end; --dry-run shows the line where threads spin";
  if (stuck.until == Until::deadlock) return "make every thread that a barrier or a mask counts on arrive there";
  if (stuck.executing->polls)
    return "see that the value is written, and not by work that waits for this launch or by a block that has no room "
           "to start";
  return "check the loop's condition; if it does end, use a smaller input, as a dry run is far slower than a GPU";
}

}  // namespace

Finding hang(const StuckLaunch& stuck, const Evidence& evidence) {
  const std::optional<PastLaunch>& past = stuck.past;
  const bool is_node = past && past->graph_launch != StackId::none;
  Finding finding{.rule = Rule::hang, .message = {}, .help = advice_on_hang(stuck)};
  if (stuck.graph_kernels > 1) {
    finding.stack = past->graph_launch;
    finding.message = hang_headline(stuck, text("one of {} kernels of a graph", number(stuck.graph_kernels)));
  } else if (past) {
    finding.stack = past->stack;
    finding.message = hang_headline(stuck, evidence.kernel_name(*past->kernel, past->stack));
    finding.kernel = evidence.world.facts(*past->kernel, past->stack).signature.name;
    if (is_node) finding.notes.push_back({"the graph was launched here", past->graph_launch});
  } else {
    finding.stack = stuck.launching ? stuck.launching->stack : StackId::none;
    finding.message = hang_headline(stuck, text("kernel `{}`", stuck.executing->name));
    finding.kernel = stuck.executing->name;
  }

  if (stuck.executing) describe_threads(*stuck.executing, finding);
  if (past && stuck.graph_kernels <= 1)
    finding.details.push_back(
        text("it was launched as {}, on {}", describe(past->configuration), describe(past->stream)));
  if (stuck.waiting && stuck.waiting->stack != finding.stack)
    finding.notes.push_back({text("the host was waiting in this {}", stuck.waiting->name), stuck.waiting->stack});
  for (const PastLaunch* other : stuck.others) {
    const std::string name = evidence.kernel_name(*other->kernel, other->stack);
    finding.notes.push_back({stuck.graph_kernels > 1 && other->when == past->when && other->stream == past->stream
                                 ? text("the graph has {}, recorded here", name)
                                 : text("{} had not finished either, on {}", name, describe(other->stream)),
                             other->stack});
  }
  return finding;
}

}  // namespace cuvet::rules
