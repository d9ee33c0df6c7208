#include "cli/supervisor.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>

#include "channel/launcher_socket.hpp"
#include "cli/program.hpp"
#include "report/json.hpp"

namespace cuvet {
namespace {

constexpr std::array taken_signals = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE};

// The terminal has sent such a signal to the program too.
bool is_from_keyboard(int number, int code) { return code == SI_KERNEL && (number == SIGINT || number == SIGQUIT); }

// A tool around the launcher, such as compute-sanitizer, may have started threads in it that do not block signals.
void hand_to_main_thread(int number, siginfo_t* info, void*) {
  if (!is_from_keyboard(number, info->si_code)) tgkill(getpid(), getpid(), number);
}

}  // namespace

Supervisor::Supervisor(std::function<void(const Record&)> take) : take_(std::move(take)) {
  const std::string_view temporary = environment_value("TMPDIR");
  folder_ = std::filesystem::absolute(temporary.empty() ? "/tmp" : temporary) / "cuvet-XXXXXX";
  if (mkdtemp(folder_.data()) == nullptr || !(listener_ = listen_in(folder_))) {
    throw UsageError(text("cannot create {}: {}; set TMPDIR to a writable folder", folder_, errno_text()));
  }
}

Supervisor::~Supervisor() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

int Supervisor::run(const std::string& path, char** arguments) {
  sigset_t taken, before;
  sigemptyset(&taken);
  for (const int s : taken_signals) sigaddset(&taken, s);
  sigprocmask(SIG_BLOCK, &taken, &before);
  signals_ = Descriptor(signalfd(-1, &taken, SFD_CLOEXEC));
  struct sigaction action = {};  // it also replaces an ignored SIGCHLD, which would lose the program's status
  action.sa_sigaction = hand_to_main_thread;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  std::array<struct sigaction, NSIG> inherited{};
  for (const int s : taken_signals) sigaction(s, &action, &inherited[static_cast<std::size_t>(s)]);

  child_ = fork();
  if (child_ < 0) throw CannotRun(text("cannot run {}: {}", path, errno_text()), own_failure_status);
  if (child_ == 0) {
    // A time limit that kills the launcher means to kill the program.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int s : taken_signals) sigaction(s, &inherited[static_cast<std::size_t>(s)], nullptr);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    execvp(path.c_str(), arguments);
    const int error = errno;
    say(text("cannot run {}: {}", path, error == ENOENT ? "its interpreter is missing" : errno_text()));
    _exit(error == ENOENT ? 127 : 126);
  }

  int status = 0;
  // As a container's first process, the launcher also inherits every orphan, the helpers among them.
  for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) != child_ && ended >= 0;) {
    if (ended == 0) serve(-1);
  }
  child_ = 0;
  wait_for_last_words();
  for (const pid_t pid : without_helper_)
    take_(Summary{.pid = pid, .calls = 1, .gaps = {"the rest of a process whose helper died"}});
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

bool Supervisor::terminate_unless(pid_t spared) const {
  return child_ > 0 && child_ != spared && kill(child_, SIGTERM) == 0;
}

// The helper of a process that crashed has yet to notice. A process that runs on in the background is left to it.
void Supervisor::wait_for_last_words() {
  const auto owes_summary = [](const Helper& h) { return !h.summarised && (h.watched == 0 || !is_running(h.watched)); };
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (std::chrono::steady_clock::now() < deadline) {
    const bool waiting = std::any_of(helpers_.begin(), helpers_.end(), owes_summary);
    if (!serve(waiting ? 100 : 0) && !waiting) return;
  }
}

bool Supervisor::serve(int milliseconds) {
  std::vector<pollfd> watched = {{signals_.get(), POLLIN, 0}, {listener_.get(), POLLIN, 0}};
  for (const Helper& helper : helpers_) watched.push_back({helper.socket.get(), POLLIN, 0});
  if (poll(watched.data(), watched.size(), milliseconds) <= 0) return false;

  std::size_t next = 2;
  helpers_.remove_if([&](Helper& helper) { return watched[next++].revents != 0 && !receive(helper); });
  if (watched[0].revents != 0) pass_signal();
  if (watched[1].revents != 0) {
    if (Descriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)})
      helpers_.push_back({std::move(socket)});
  }
  return true;
}

bool Supervisor::receive(Helper& helper) {
  std::array<char, 65536> chunk{};
  const ssize_t got = read(helper.socket.get(), chunk.data(), chunk.size());
  if (got <= 0) {
    if (!helper.summarised && helper.watched != 0) without_helper_.insert(helper.watched);
    return false;
  }
  helper.unread.append(chunk.data(), static_cast<std::size_t>(got));
  if (!helper.unread.ends_with('\n')) return true;

  const std::string line = std::exchange(helper.unread, "");
  if (helper.watched == 0) {
    helper.watched = std::stoi(line);
    without_helper_.erase(helper.watched);
  } else if (const std::optional<Record> record = from_json_line(line)) {
    helper.summarised = std::holds_alternative<Summary>(*record);
    if (helper.summarised) without_helper_.erase(helper.watched);
    take_(*record);
  }
  write_all(helper.socket.get(), "\n");
  return true;
}

void Supervisor::pass_signal() {
  signalfd_siginfo info{};
  if (read(signals_.get(), &info, sizeof info) != sizeof info) return;
  // SIGCHLD and SIGPIPE are the launcher's own.
  const int number = static_cast<int>(info.ssi_signo);
  if (child_ > 0 && number != SIGCHLD && number != SIGPIPE && !is_from_keyboard(number, info.ssi_code))
    kill(child_, number);
}

}  // namespace cuvet
