#include "cli/manual.hpp"

#include "common/options.hpp"
#include "common/text.hpp"
#include "rules/rule_list.hpp"

namespace cuvet {

std::string help_text() {
  std::string result = R"(Usage: cuvet [OPTIONS] [--] PROGRAM [ARGS...]

Runs an unmodified CUDA program, and names each mistake at the host line that made it.

Options, each with the variable that does the same (the flag wins):
)";
  for (const Option& option : option_table()) {
    result +=
        text("  {:<46}{}\n      {}\n", text("--{} {}", option.name, option.value), option.variable(), option.help);
  }
  return result + R"(
File names expand %p (pid), %h (host), %r (rank), %q{VAR} and %%.

Commands:
  --list-rules      List the rules.
  --explain RULE    Print a rule's page: an example, its fix, what is not flagged.
  --doctor          Show the driver, the GPUs and CUPTI, and what will be checked.
  --version, --help

Exit status: the program's own if not 0 (128+N for signal N); else 66 if a finding reaches --fail-on;
125 if cuvet fails; 126 if the program cannot be run; 127 if it is not found.
)";
}

std::string rule_table() {
  std::string result;
  for (const RuleInfo& rule : rule_list)
    result += text("{:<24}{}{}\n", rule.name, rule.mistake, rule.on_request ? " (with --enable)" : "");
  return result;
}

std::string rule_page(std::string_view name) {
  static constexpr std::pair<std::string_view, std::string_view> pages[] = {
#include "generated/rule_pages.inc"
  };
  const std::string wanted = lower_case(trim(name));
  std::vector<std::string_view> names;
  for (const auto& [rule, page] : pages) {
    if (rule == wanted) return std::string(page);
    names.push_back(rule);
  }
  throw UsageError(text("unknown rule '{}'; did you mean '{}'?", name, nearest(name, names)));
}

}  // namespace cuvet
