#include "common/options.hpp"

#include <algorithm>
#include <charconv>

#include "common/devices.hpp"
#include "common/paths.hpp"
#include "common/rule_list.hpp"
#include "common/text.hpp"

namespace cuvet {
namespace {

std::string one_of(std::string_view value, std::string_view choices) {
  const std::vector<std::string_view> valid = split(choices, '|');
  std::string word = lower_case(trim(value));
  if (std::find(valid.begin(), valid.end(), word) != valid.end()) return word;
  throw UsageError(text("'{}' is not one of {}{}", value, choices, did_you_mean(word, valid, "'")));
}

bool truth(std::string_view value) {
  const std::string word = one_of(value, "1|0|yes|no|on|off|true|false");
  return word == "1" || word == "yes" || word == "on" || word == "true";
}

unsigned whole_number(std::string_view value, unsigned least, unsigned most) {
  const std::string_view digits = trim(value);
  unsigned result = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), result);
  if (error == std::errc() && end == digits.end() && result >= least && result <= most) return result;
  throw UsageError(text("'{}' is not a whole number from {} to {}", value, least, most));
}

double seconds(std::string_view value) {
  constexpr double most = 1'000'000;
  const std::string_view digits = trim(value);
  double result = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), result, std::chars_format::fixed);
  if (error == std::errc() && end == digits.end() && result >= 0 && result <= most) return result;
  throw UsageError(text("'{}' is not a number of seconds from 0 to {}, such as 30 or 0.5", value, most));
}

Level level(std::string_view value) {
  const std::string word = one_of(value, "error|warning|note|never");
  return static_cast<Level>(std::find(level_names.begin(), level_names.end(), word) - level_names.begin());
}

unsigned architecture(std::string_view value) {
  std::vector<std::string> names;
  for (const DeviceModel& model : device_models) names.push_back(text("sm_{}", model.architecture));
  return whole_number(one_of(value, join(names, "|")).substr(3), 0, 999);
}

void set_devices(Options& options, std::string_view list) {
  constexpr std::size_t most = 8;
  std::vector<unsigned> devices;
  for (const std::string_view item : split(list, ',')) {
    if (!trim(item).empty()) devices.push_back(architecture(item));
  }
  if (devices.empty() || devices.size() > most)
    throw UsageError(text("give from 1 to {} devices, such as sm_90 or sm_90,sm_80", most));
  options.devices = std::move(devices);
}

void add_rules(std::set<std::string, std::less<>>& rules, std::string_view list) {
  for (const std::string_view item : split(list, ',')) {
    if (!trim(item).empty()) rules.insert(rule_named(item));
  }
}

void add_levels(Options& options, std::string_view list) {
  for (const std::string_view item : split(list, ',')) {
    if (trim(item).empty()) continue;
    const std::size_t equals = item.find('=');
    if (equals == item.npos) throw UsageError(text("'{}' is not RULE=LEVEL, such as leak=error", trim(item)));
    const std::string rule = rule_named(item.substr(0, equals));
    options.levels[rule] = level(one_of(item.substr(equals + 1), "error|warning|note"));
    if (is_on_request(rule)) options.enabled.insert(rule);
  }
}

void add_files(std::vector<std::string>& files, std::string_view list) {
  if (trim(list).empty()) throw UsageError("the file name is empty");
  for (const std::string_view file : split(list, '\n')) {
    if (!file.empty()) files.emplace_back(file);
  }
}

std::string file_pattern(std::string_view value) {
  if (value.empty()) throw UsageError("the file name is empty");
  expand_file_name(value, 0);  // rejects an unknown placeholder
  return std::string(value);
}

using Value = std::string_view;

constexpr std::string_view checks = "What is checked", no_gpu = "Without a GPU",
                           findings = "Which findings are reported", verdict = "The verdict", files = "Report files",
                           look = "What reports show";

constexpr Option table[] = {
    {checks, "light", "", "Check calls, arguments and what the code of a kernel foretells. It adds no GPU work.",
     [](Options& o, Value v) { o.light = truth(v); }},
    {checks, "thorough", "", "Also check races, barriers and uninitialised reads. It adds GPU work and memory.",
     [](Options& o, Value v) { o.thorough = truth(v); }},
    {checks, "enable", "RULES", "Turn on rules that are off by default. Separate several with commas.",
     [](Options& o, Value v) { add_rules(o.enabled, v); }, ","},
    {checks, "leak-check", "full|no", "Report device memory that was never freed. Default: no.",
     [](Options& o, Value v) {
       if (one_of(v, "full|no") == "full") o.enabled.emplace("leak");
     }},
    {checks, "timeout", "SECONDS", "End a process with an error if one launch runs longer. Default: 0, no limit.",
     [](Options& o, Value v) { o.timeout = seconds(v); }},
    {checks, "cupti", "yes|no", "Use CUPTI to see the calls of a statically linked runtime. Default: yes.",
     [](Options& o, Value v) { o.cupti = truth(v); }},
    {checks, "keep-preload", "yes|no", "Also check a child that is started with a cleared environment. Default: yes.",
     [](Options& o, Value v) { o.keep_preload = truth(v); }},
    {no_gpu, "dry-run", "", "Run on a stand-in device, with kernels on the CPU: no GPU or driver is needed.",
     [](Options& o, Value v) { o.dry_run = truth(v); }},
    {no_gpu, "device", "sm_NN,...", "The GPUs of a dry run. Default: one, the newest that the binary has code for.",
     set_devices},
    {no_gpu, "execution-budget", "SECONDS",
     "How long a process of a dry run may execute kernels; later launches are skipped. 0 is no limit. Default: 60.",
     [](Options& o, Value v) { o.execution_budget = whole_number(v, 0, 1'000'000); }},
    {findings, "disable", "RULES", "Report nothing for these rules.",
     [](Options& o, Value v) { add_rules(o.disabled, v); }, ","},
    {findings, "level", "RULE=LEVEL",
     "Report a rule's findings as error, warning or note. Separate several with commas.", add_levels, ","},
    {findings, "suppressions", "FILE", "Report nothing that a line of FILE, RULE:PATTERN, matches.",
     [](Options& o, Value v) { add_files(o.suppressions, v); }, "\n"},
    {findings, "gen-suppressions", "FILE", "Write a suppression for each finding to FILE.",
     [](Options& o, Value v) { o.gen_suppressions = file_pattern(v); }},
    {findings, "show-notes", "", "Also report notes, such as failures that the program handled.",
     [](Options& o, Value v) { o.show_notes = truth(v); }},
    {verdict, "fail-on", "error|warning|note|never", "The lowest level that fails the run. Default: error.",
     [](Options& o, Value v) { o.fail_on = level(v); }},
    {verdict, "error-exitcode", "N", "The exit status of a run that findings fail. Default: 66.",
     [](Options& o, Value v) { o.error_exitcode = static_cast<int>(whole_number(v, 0, 255)); }},
    {verdict, "require-cuda", "", "Fail a run in which no launch or copy was checked.",
     [](Options& o, Value v) { o.require_cuda = truth(v); }},
    {verdict, "ignore-program-status", "",
     "Judge the run by its findings alone, whatever status the program exits with.",
     [](Options& o, Value v) { o.ignore_program_status = truth(v); }},
    {verdict, "halt-on-error", "", "End the run at the first error.",
     [](Options& o, Value v) { o.halt_on_error = truth(v); }},
    {verdict, "break-on-error", "", "Raise SIGTRAP at each error, for a debugger.",
     [](Options& o, Value v) { o.break_on_error = truth(v); }},
    {files, "log-file", "FILE", "Write reports to FILE instead of stderr.",
     [](Options& o, Value v) { o.log_file = file_pattern(v); }},
    {files, "json", "FILE", "Also write JSON Lines to FILE.", [](Options& o, Value v) { o.json = file_pattern(v); }},
    {files, "junit", "FILE", "Also write JUnit XML to FILE.", [](Options& o, Value v) { o.junit = file_pattern(v); }},
    {files, "sarif", "FILE", "Also write SARIF 2.1.0 to FILE.", [](Options& o, Value v) { o.sarif = file_pattern(v); }},
    {files, "github", "auto|yes|no", "Write annotations and a step summary. Default: auto, under GitHub Actions.",
     [](Options& o, Value v) { o.github = lower_case(trim(v)) == "auto" ? std::nullopt : std::optional(truth(v)); }},
    {files, "source-root", "DIR", "What the paths in SARIF and annotations are relative to. Default: the repository.",
     [](Options& o, Value v) { o.source_root = v; }},
    {files, "tool", "memcheck", "Mark each finding so that `ctest -T memcheck` counts it.",
     [](Options& o, Value v) { o.for_ctest = one_of(v, "memcheck") == "memcheck"; }},
    {look, "quiet", "", "When nothing was found, print only what went unchecked.",
     [](Options& o, Value v) { o.quiet = truth(v); }},
    {look, "color", "auto|always|never", "Colour in reports. Default: auto, on a terminal unless NO_COLOR is set.",
     [](Options& o, Value v) { o.color = one_of(v, "auto|always|never"); }},
    {look, "kernels", "", "Close with a table of each kernel's launches, resources and occupancy.",
     [](Options& o, Value v) { o.kernels = truth(v); }},
    {look, "stack-depth", "N", "The most frames recorded for a stack, from 8 to 128. Default: 32.",
     [](Options& o, Value v) { o.stack_depth = whole_number(v, 8, 128); }},
    {look, "full-stacks", "",
     "Print every frame of a Python program's stacks. Default: a framework's frames are folded.",
     [](Options& o, Value v) { o.full_stacks = truth(v); }},
    {look, "full-command", "",
     "Keep every argument in reports. Default: only those that name files, as others may be secrets.",
     [](Options& o, Value v) { o.full_command = truth(v); }},
    {look, "debug", "off|info|trace", "Log cuvet's own work to stderr; trace lists every CUDA call. Default: off.",
     [](Options& o, Value v) { o.debug = one_of(v, "off|info|trace"); }},
};

}  // namespace

std::string Option::variable() const {
  std::string result = "CUVET_";
  for (const char c : name) result += c == '-' ? '_' : static_cast<char>(c - 'a' + 'A');
  return result;
}

std::span<const Option> option_table() { return table; }

std::string rule_named(std::string_view typed) {
  std::string name = lower_case(trim(typed));
  std::vector<std::string_view> names;
  for (const RuleInfo& rule : rule_list) {
    if (rule.name == name) return name;
    names.push_back(rule.name);
  }
  const std::string advice = did_you_mean(name, names, "'");
  throw UsageError(text("unknown rule '{}'{}", trim(typed).substr(0, 80),
                        advice.empty() ? "; `cuvet --list-rules` lists them" : advice));
}

ParsedOptions parse_environment(const char* const* environment) {
  ParsedOptions parsed;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    parsed.options.feeds_suppressions |= entry.starts_with(suppressing_variable);
    if (!entry.starts_with("CUVET_") || entry.starts_with("CUVET_INTERNAL_")) continue;
    const std::string_view name = entry.substr(0, entry.find('='));
    const std::string_view value = entry.substr(std::min(name.size() + 1, entry.size()));

    std::vector<std::string> variables;
    for (const Option& option : table) variables.push_back(option.variable());
    const auto row = std::find(variables.begin(), variables.end(), name);
    if (row == variables.end()) {
      parsed.problems.push_back(
          text("unknown variable {}{}", name, did_you_mean(name, {variables.begin(), variables.end()})));
      continue;
    }
    if (trim(value).empty()) continue;  // `CUVET_X=` is how shells and CI files say "unset"
    try {
      table[row - variables.begin()].set(parsed.options, value);
    } catch (const UsageError& error) {
      parsed.problems.push_back(text("{}: {}", name, error.what()));
    }
  }
  parsed.options.feeds_suppressions |= !parsed.options.gen_suppressions.empty();
  if (!parsed.options.devices.empty() && !parsed.options.dry_run) {
    parsed.problems.emplace_back("--device (CUVET_DEVICE) picks the device of a dry run: add --dry-run");
  }
  if (parsed.options.light && parsed.options.thorough) {
    parsed.problems.emplace_back("--light (CUVET_LIGHT) and --thorough (CUVET_THOROUGH) exclude each other: give one");
    parsed.options.light = parsed.options.thorough = false;
  }
  return parsed;
}

Level chosen_level(const Options& options, std::string_view rule, Level found) {
  if (found == Level::none || options.disabled.contains(rule)) return Level::none;
  const auto chosen = options.levels.find(rule);
  // A default rule's note is about a failure that the program handled, which no level makes a mistake.
  const bool is_handled = found == Level::note && !is_on_request(rule);
  return chosen == options.levels.end() || is_handled ? found : chosen->second;
}

bool is_hidden_note(const Options& options, std::string_view rule, Level found) {
  return found == Level::note && !options.show_notes && options.fail_on != Level::note &&
         !options.enabled.contains(rule);
}

}  // namespace cuvet
