#include "channel/detached.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <memory>
#include <system_error>

// glibc's clone, under the name that tools do not wrap.
extern "C" int unwrapped_clone(int (*)(void*), void*, int, void*, ...) asm("__clone");

namespace cuvet {
namespace {

constexpr std::size_t stack_size = std::size_t{64} << 10;

// Tools that follow a process tree wrap posix_spawn, and wait in it for threads that the go-between does not have.
decltype(&posix_spawn) unwrapped_spawn() {
  // Kept: a helper may be replaced under a lock where the loader's must not be taken.
  static const auto found = reinterpret_cast<decltype(&posix_spawn)>(
      dlvsym(dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD), "posix_spawn", "GLIBC_2.15"));
  return found;
}

// A child that shares this memory and has no exit signal, which hides it from SIGCHLD and from wait. Returns 0 once
// it has ended or, if it `stays`, has cleared the word that it is given; else an errno value.
int run_hidden(int (*work)(void*), void* argument, std::atomic<int>** stays) {
  auto* stack =
      static_cast<char*>(mmap(nullptr, stack_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (stack == MAP_FAILED) return errno;
  auto* busy = new (stack) std::atomic<int>(1);
  if (stays != nullptr) *stays = busy;

  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int flags = CLONE_VM | (stays != nullptr ? CLONE_CHILD_CLEARTID : CLONE_VFORK);
  const pid_t child = unwrapped_clone(work, stack + stack_size, flags, argument, nullptr, nullptr, busy);
  const int error = child < 0 ? errno : 0;
  if (child > 0 && stays != nullptr) {
    while (*busy != 0) syscall(SYS_futex, busy, FUTEX_WAIT, 1, nullptr, nullptr, 0);
  } else {
    if (child > 0) syscall(SYS_wait4, child, nullptr, __WALL, nullptr);
    munmap(stack, stack_size);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return error;
}

// Wakes the thread that waits on `busy`, waits for the child, and exits. From the first step on, that thread's
// storage, errno included, is no longer this process's to use.
[[noreturn]] void outlive(pid_t child, std::atomic<int>* busy) {
  const auto call = [](long number, long first, long second, long third) __attribute__((always_inline)) {
    asm volatile("xor %%r10d, %%r10d; syscall"
                 : "+a"(number)
                 : "D"(first), "S"(second), "d"(third)
                 : "rcx", "r10", "r11", "memory");
  };
  busy->store(0);
  call(SYS_futex, reinterpret_cast<long>(busy), FUTEX_WAKE, 1);
  call(SYS_wait4, child, 0, 0);
  for (;;) call(SYS_exit, 0, 0, 0);
}

bool adopts_orphans() {
  int is_subreaper = 0;
  return getpid() == 1 || (prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper) == 0 && is_subreaper != 0);
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

struct Spawned {
  pid_t pid = 0;
  int error = ECHILD;
};

// Valgrind and QEMU give the go-between a copy of all other memory.
std::unique_ptr<Spawned, void (*)(Spawned*)> shared_result() {
  void* memory = mmap(nullptr, sizeof(Spawned), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot create shared memory");
  return {new (memory) Spawned, [](Spawned* result) { munmap(result, sizeof *result); }};
}

}  // namespace

// A hidden go-between starts the program and ends, which leaves it an orphan. If this process would adopt that orphan,
// and so wait for it, the go-between stays as its parent.
pid_t spawn_detached(std::vector<std::string> command, std::vector<std::string> environment, int shared,
                     int shared_as) {
  struct Job {
    std::vector<char*> arguments, environment;
    const char* name;  // which a go-between that stays takes too, so that it is not taken for the program
    decltype(&posix_spawn) spawn = unwrapped_spawn();
    posix_spawn_file_actions_t files{};
    posix_spawnattr_t attributes{};
    std::atomic<int>* busy = nullptr;
    std::unique_ptr<Spawned, void (*)(Spawned*)> result = shared_result();
  } job{pointers_to(command), pointers_to(environment), command[0].c_str() + (command[0].rfind('/') + 1)};

  posix_spawn_file_actions_init(&job.files);
  posix_spawn_file_actions_adddup2(&job.files, shared, shared_as);
  posix_spawn_file_actions_addclosefrom_np(&job.files, shared_as + 1);
  posix_spawn_file_actions_addopen(&job.files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclose(&job.files,
                                    STDOUT_FILENO);  // the loader needs one descriptor, however low the limit
  posix_spawnattr_init(&job.attributes);
  posix_spawnattr_setflags(&job.attributes, POSIX_SPAWN_SETSID);

  const auto go_between = [](void* argument) {
    Job& j = *static_cast<Job*>(argument);
    j.result->error =
        j.spawn(&j.result->pid, j.arguments[0], &j.files, &j.attributes, j.arguments.data(), j.environment.data());
    if (j.busy == nullptr) return 0;
    closefrom(0);
    prctl(PR_SET_NAME, j.name);
    outlive(j.result->pid, j.busy);
  };
  if (const int error = run_hidden(go_between, &job, adopts_orphans() ? &job.busy : nullptr)) job.result->error = error;

  posix_spawn_file_actions_destroy(&job.files);
  posix_spawnattr_destroy(&job.attributes);
  if (job.result->error != 0)
    throw std::system_error(job.result->error, std::generic_category(), "cannot start " + command[0]);
  return job.result->pid;
}

void run_without_descriptors(void (*work)(void*), void* argument) {
  std::pair job(work, argument);
  const auto start = [](void* given) {
    const auto& [function, parameter] = *static_cast<decltype(job)*>(given);
    closefrom(0);
    function(parameter);
    return 0;
  };
  run_hidden(start, &job, nullptr);
}

}  // namespace cuvet
