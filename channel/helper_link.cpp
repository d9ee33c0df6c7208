#include "channel/helper_link.hpp"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "common/process.hpp"

namespace cuvet {
namespace {

constexpr std::chrono::seconds patience{60};

[[noreturn]] void fail(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), what);
}

// The program's environment, less what would load code into the helper or send it to the network.
std::vector<char*> helper_environment() {
  std::vector<char*> result;
  for (char** at = environ; at != nullptr && *at != nullptr; ++at) {
    const std::string_view entry = *at;
    if (!entry.starts_with("LD_") && !entry.starts_with("DEBUGINFOD_")) result.push_back(*at);
  }
  result.push_back(nullptr);
  return result;
}

// A go-between starts the helper and ends at once. It has no exit signal, so the program's SIGCHLD handler and
// its wait calls meet neither of them.
pid_t spawn_detached(std::string program, std::string purpose, int shared) {
  std::string watched = std::to_string(getpid());
  struct Job {
    std::array<char*, 4> arguments;
    std::vector<char*> environment = helper_environment();
    posix_spawn_file_actions_t files{};
    posix_spawnattr_t attributes{};
    pid_t pid = 0;
    int error = 0;
  } job{{program.data(), watched.data(), purpose.data(), nullptr}};

  posix_spawn_file_actions_init(&job.files);
  posix_spawn_file_actions_adddup2(&job.files, shared, Mailbox::helper_descriptor);
  posix_spawn_file_actions_addclosefrom_np(&job.files, Mailbox::helper_descriptor + 1);
  posix_spawn_file_actions_addopen(&job.files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&job.files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_init(&job.attributes);
  posix_spawnattr_setflags(&job.attributes, POSIX_SPAWN_SETSID);

  const auto go_between = [](void* argument) {
    Job& j = *static_cast<Job*>(argument);
    j.error = posix_spawn(&j.pid, j.arguments[0], &j.files, &j.attributes, j.arguments.data(), j.environment.data());
    return 0;
  };
  // The helper inherits the full mask: a signal sent to the whole job must not stop it before it has written.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::vector<std::max_align_t> stack(4096);
  const pid_t child = clone(go_between, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &job);
  if (child < 0) job.error = errno;
  if (child > 0) waitpid(child, nullptr, __WALL);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);

  posix_spawn_file_actions_destroy(&job.files);
  posix_spawnattr_destroy(&job.attributes);
  if (job.error != 0) fail(job.error, "cannot start " + program);
  return job.pid;
}

}  // namespace

HelperLink::HelperLink(const std::string& program, Purpose purpose) {
  const Descriptor shared(memfd_create("cuvet", MFD_CLOEXEC));
  if (!shared || ftruncate(shared.get(), sizeof(Mailbox)) != 0) fail(errno, "cannot create shared memory");
  mailbox_ = &Mailbox::attach(shared.get());
  helper_ = spawn_detached(program, purpose == Purpose::report ? "report" : "inspect", shared.get());
}

std::string_view HelperLink::exchange(std::string_view request) {
  mailbox_->pass(Mailbox::Turn::helper, request);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!mailbox_->await(Mailbox::Turn::program, std::chrono::milliseconds(100))) {
    // The helper may answer and leave between the two looks.
    if (!is_running(helper_) && mailbox_->turn != Mailbox::Turn::program)
      throw std::runtime_error("its helper has died");
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("its helper does not answer");
  }
  return mailbox_->message();
}

}  // namespace cuvet
