#include "cli/run.hpp"

#include <unistd.h>

#include <filesystem>

#include "cli/doctor.hpp"
#include "cli/program.hpp"
#include "cli/supervisor.hpp"
#include "common/devices.hpp"
#include "report/collector.hpp"
#include "report/render.hpp"

namespace cuvet {
namespace {

void prepend(const char* variable, const std::string& value) {
  const std::string_view old = environment_value(variable);
  setenv(variable, (old.empty() ? value : text("{}:{}", value, old)).c_str(), 1);
}

void preload(const std::string& library, const std::string& folder) {
  if (access(library.c_str(), R_OK) != 0) throw UsageError(text("cannot read {}: {}", library, errno_text()));
  std::string path = library;
  // LD_PRELOAD has no way to quote its separators.
  if (path.find_first_of(" :") != path.npos) {
    path = text("{}/{}", folder, base_name(library));
    std::filesystem::create_symlink(library, path);
  }
  prepend("LD_PRELOAD", path);
}

// A report file that cannot be written should stop the run before it starts, not after an hour.
Descriptor prepare_report(const std::string& pattern, bool outermost) {
  if (pattern.empty()) return Descriptor();
  const std::filesystem::path path = report_path(pattern, getpid());
  if (!names_many_files(pattern)) return open_report(path, outermost);
  if (!contains(pattern, "%p")) {
    open_report(path, outermost);
  } else if (!contains(pattern.substr(0, pattern.rfind('/') + 1), "%p") &&
             access(path.parent_path().c_str(), W_OK) != 0) {
    throw UsageError(text("cannot write in {}: {}", path.parent_path().string(), errno_text()));
  }
  return Descriptor();
}

std::string why_no_cuda(const Options& options) {
  return options.dry_run || has_driver() ? "" : "; this machine has no NVIDIA driver, and --dry-run needs none";
}

}  // namespace

int run_checked(const Options& options, const Installation& installation, char** arguments) {
  const std::string program = find_program(arguments[0]);
  require_checkable(program, options);

  const bool outermost = environment_value(root_variable).empty();
  setenv(root_variable, std::filesystem::current_path().c_str(), 1);
  prepare_report(options.json, outermost);
  const Descriptor log = prepare_report(options.log_file, outermost);
  const auto print = [&log](std::string_view report) {
    if (!log || !write_all(log.get(), report)) write_all(STDERR_FILENO, report);
  };
  bool summing_up = false;
  Collector collector(options, wants_color(options, log ? log.get() : STDERR_FILENO), [&](std::string_view report) {
    // With a log for each process, the helpers write the reports.
    if (summing_up || !names_many_files(options.log_file)) print(report);
  });

  Supervisor supervisor([&collector](const Record& record) { collector.add(record); });
  setenv(launcher_variable, supervisor.folder().c_str(), 1);
  if (options.dry_run) {
    print(text("cuvet: {}\n", dry_run_notice));
    preload(installation.bundled("dry-run/libcuda.so.1"), supervisor.folder());
  }
  preload(installation.library(), supervisor.folder());
  // AddressSanitizer refuses to start behind a preload, and its shadow gap covers addresses that CUDA needs.
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0:protect_shadow_gap=0");
  const int status = supervisor.run(program, arguments);

  summing_up = true;
  if (collector.saw_cuda()) {
    collector.print_summary();
  } else if (status != 126 && status != 127) {
    print(text("cuvet: saw no CUDA call, so nothing was checked{}\n", why_no_cuda(options)));
  }
  // A program that never started has nothing to be judged by.
  const bool started = collector.saw_cuda() || (status != 126 && status != 127);
  if (status != 0 && !(options.ignore_program_status && started)) return status;
  return collector.fails() ? options.error_exitcode.value_or(findings_status) : 0;
}

}  // namespace cuvet
