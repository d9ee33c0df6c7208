#include "cli/run.hpp"

#include <unistd.h>

#include <filesystem>

#include "cli/doctor.hpp"
#include "cli/program.hpp"
#include "cli/reporting.hpp"
#include "cli/supervisor.hpp"
#include "common/devices.hpp"
#include "report/json.hpp"

namespace cuvet {
namespace {

void prepend(const char* variable, const std::string& value, char separator = ':') {
  const std::string_view old = environment_value(variable);
  setenv(variable, (old.empty() ? value : text("{}{}{}", value, separator, old)).c_str(), 1);
}

void preload(const std::string& library, const std::string& folder) {
  if (access(library.c_str(), R_OK) != 0) throw UsageError(text("cannot read {}: {}", library, errno_text()));
  std::string path = library;
  // LD_PRELOAD has no way to quote its separators.
  if (path.find_first_of(" :") != path.npos) {
    path = text("{}/{}", folder, base_name(library));
    if (path.find_first_of(" :") != path.npos)
      throw UsageError("cuvet's path and TMPDIR both hold a space or a colon; set TMPDIR to a folder without");
    std::filesystem::create_symlink(library, path);
  }
  prepend("LD_PRELOAD", path);
}

// Leaves the options as descendants need them, wherever they run and though one may be another launcher.
void hand_down(const Options& options, const Policy& policy, const std::string& folder) {
  prepend(launcher_variable, folder, '\n');
  if (!options.log_file.empty()) setenv("CUVET_LOG_FILE", absolute_pattern(options.log_file).c_str(), 1);
  if (!options.json.empty()) setenv("CUVET_JSON", absolute_pattern(options.json).c_str(), 1);
  // These are about the whole run.
  for (const char* variable : {"CUVET_JUNIT", "CUVET_SARIF", "CUVET_GEN_SUPPRESSIONS", "CUVET_REQUIRE_CUDA"})
    unsetenv(variable);
  setenv("CUVET_GITHUB", "no", 1);

  if (options.suppressions.empty()) return;
  // The user's file may be a pipe, or be edited during the run.
  std::string lines;
  for (const Suppression& line : policy.suppressions()) lines += line.spelling() + "\n";
  const std::string path = folder + "/suppressions";
  write_report(open_report(path, true), path, lines);
  setenv("CUVET_SUPPRESSIONS", path.c_str(), 1);
}

std::string why_no_cuda(const Options& options) {
  return options.dry_run || has_driver() ? "" : "; this machine has no NVIDIA driver, and --dry-run needs none";
}

}  // namespace

int run_checked(const Options& options, const Installation& installation, char** arguments) {
  const std::string program = find_program(arguments[0]);
  require_checkable(program, options);

  Reporting::Setting setting{.outermost = environment_value(root_variable).empty(), .has_helpers = true};
  for (char** word = arguments; *word != nullptr; ++word) setting.command.push_back(as_utf8(*word));
  setenv(root_variable, std::filesystem::current_path().c_str(), 1);
  Reporting reporting(options, setting);

  bool halted = false;
  Supervisor supervisor([&](const Record& record) {
    reporting.collector().add(record);
    const auto* summary = std::get_if<Summary>(&record);
    // A process halts itself. The test runner above it would go on.
    if (options.halt_on_error && summary != nullptr && summary->errors > 0 && !halted)
      halted = supervisor.terminate_unless(summary->pid);
  });
  hand_down(options, reporting.policy(), supervisor.folder());
  if (options.dry_run) {
    reporting.tell(dry_run_notice);
    preload(installation.bundled("dry-run/libcuda.so.1"), supervisor.folder());
  }
  preload(installation.library(), supervisor.folder());
  // AddressSanitizer refuses to start behind a preload, and its shadow gap covers addresses that CUDA needs.
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0:protect_shadow_gap=0");
  const int status = supervisor.run(program, arguments);

  // A program that never started has nothing to be judged by.
  if ((status == 126 || status == 127) && !reporting.collector().saw_cuda()) return status;
  const int by_findings = reporting.conclude(why_no_cuda(options));
  if (halted) return options.error_exitcode.value_or(findings_status);
  return status != 0 && !options.ignore_program_status ? status : by_findings;
}

}  // namespace cuvet
