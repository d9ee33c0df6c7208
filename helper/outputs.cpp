#include "helper/outputs.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "channel/launcher_socket.hpp"
#include "common/paths.hpp"
#include "report/json.hpp"
#include "report/render.hpp"

namespace cuvet {
namespace {

// Under the launcher, the first process to use a name such as report.%r empties what an earlier run left there.
void empty_if_first(const Descriptor& file, const std::string& path) {
  const std::string_view folder = environment_value(launcher_variable);
  if (folder.empty()) return;
  flock(file.get(), LOCK_EX);
  const std::string mark = text("{}/{:x}", folder, std::hash<std::string>()(path));
  if (Descriptor(open(mark.c_str(), O_CREAT | O_EXCL | O_WRONLY, 0600))) open_report(path, true);
  flock(file.get(), LOCK_UN);
}

}  // namespace

Outputs::Outputs(const Options& options, pid_t pid)
    : options_(options),
      pid_(pid),
      json_(open(options.json)),
      log_(open(options.log_file)),
      launcher_(connect_in(std::string(environment_value(launcher_variable)))),
      collector_(options, wants_color(options, log_ ? log_.get() : STDERR_FILENO),
                 [this](std::string_view report) { print(report); }) {
  send(text("{}\n", pid));
}

Descriptor Outputs::open(const std::string& pattern) {
  if (pattern.empty()) return Descriptor();
  try {
    const std::string path = report_path(pattern, pid_);
    Descriptor file = open_report(path, false);
    if (names_many_files(pattern)) empty_if_first(file, path);
    return file;
  } catch (const UsageError& error) {
    say(error.what());
    return Descriptor();
  }
}

void Outputs::append(Descriptor& file, std::string_view data) {
  if (!file || write_all(file.get(), data)) return;
  say("cannot write a report file, so the rest goes to stderr: " + errno_text());
  file = Descriptor();
}

void Outputs::print(std::string_view report) {
  // The launcher prints for the whole run, unless each process was asked for a log of its own.
  if (launcher_ && !(log_ && names_many_files(options_.log_file))) return;
  append(log_, report);
  if (!log_) write_all(STDERR_FILENO, report);
}

void Outputs::send(std::string_view line) {
  char answer = 0;
  if (launcher_ && !(write_all(launcher_.get(), line) && read(launcher_.get(), &answer, 1) == 1))
    launcher_ = Descriptor();
}

void Outputs::write(const Record& record) {
  const std::string line = to_json_line(record);
  append(json_, line);
  send(line);
  collector_.add(record);
  if (std::holds_alternative<Summary>(record)) collector_.print_summary();
}

}  // namespace cuvet
