// The option table: one row yields a flag, its CUVET_* variable and its help.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "common/environment.hpp"
#include "common/level.hpp"

namespace cuvet {

inline constexpr int findings_status = 66;
inline constexpr int own_failure_status = 125;

struct Options {
  std::string log_file;
  std::string json;
  std::string junit, sarif, gen_suppressions;
  bool feeds_suppressions = false;  // this process or a launcher above it writes suppressions
  std::string source_root;
  std::optional<bool> github;  // unset: under GitHub Actions
  bool for_ctest = false;
  bool require_cuda = false;
  bool halt_on_error = false, break_on_error = false;
  std::vector<std::string> suppressions;             // files
  std::map<std::string, Level, std::less<>> levels;  // by rule
  Level fail_on = Level::error;
  std::optional<int> error_exitcode;
  bool show_notes = false;
  bool quiet = false;
  std::string color = "auto";
  unsigned stack_depth = 32;
  bool cupti = true;
  bool keep_preload = true;
  std::set<std::string, std::less<>> enabled, disabled;  // rules
  bool light = false, thorough = false;
  bool kernels = false;
  bool dry_run = false;
  std::vector<unsigned> devices;   // of a dry run, 90 for sm_90; with none, the binary decides
  unsigned execution_budget = 60;  // seconds that a process of a dry run may spend in kernels; 0 for no limit
  double timeout = 0;              // seconds that one launch may run; 0 for no limit
  bool full_command = false, full_stacks = false;
  bool ignore_program_status = false;
  std::string debug = "off";
};

// Something that the user typed cannot be used. The message is one line that names the cause.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Option {
  std::string_view group;  // its heading in the help
  std::string_view name;   // without the dashes
  std::string_view value;  // what the flag takes, as shown in help; empty for a switch
  std::string_view help;
  void (*set)(Options&, std::string_view value);  // throws UsageError
  std::string_view separator = {};                // between the values of a flag that may be repeated

  [[nodiscard]] std::string variable() const;
};

std::span<const Option> option_table();

// The rule's proper name, whatever its case and the blanks around it. Throws UsageError.
std::string rule_named(std::string_view typed);

struct ParsedOptions {
  Options options;
  std::vector<std::string> problems;  // one line each; an option with a problem keeps its default
};

ParsedOptions parse_environment(const char* const* environment);

// The level at which a rule's finding is reported, after --disable and --level; none if it is not.
Level chosen_level(const Options& options, std::string_view rule, Level found);
// Whether a finding is a note that the user has not asked to see.
bool is_hidden_note(const Options& options, std::string_view rule, Level found);

}  // namespace cuvet
