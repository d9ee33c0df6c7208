#include "common/process.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "common/options.hpp"
#include "common/text.hpp"

namespace cuvet {

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

bool is_running(pid_t pid) {
  if (kill(pid, 0) != 0 && errno == ESRCH) return false;
  const std::string status = read_file(text("/proc/{}/status", pid));
  // A main thread that left by pthread_exit is a zombie while the other threads run on.
  return !(contains(status, "State:\tZ") && (contains(status, "Threads:\t1\n") || contains(status, "Threads:\t0\n")));
}

bool write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t written = write(fd, data.data(), data.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) data.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

std::string read_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string result;
  std::array<char, 4096> chunk{};
  for (ssize_t got = 0; file && (got = TEMP_FAILURE_RETRY(read(file.get(), chunk.data(), chunk.size()))) > 0;) {
    result.append(chunk.data(), static_cast<std::size_t>(got));
  }
  return result;
}

void say(std::string_view line) { write_all(STDERR_FILENO, text("cuvet: {}\n", printable(line))); }

std::string errno_text() { return std::generic_category().message(errno); }

Descriptor open_report(const std::string& path, bool truncate) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (truncate ? O_TRUNC : 0), 0666));
  if (!file) throw UsageError(text("cannot write {}: {}", path, errno_text()));
  return file;
}

}  // namespace cuvet
