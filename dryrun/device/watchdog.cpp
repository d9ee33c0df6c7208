#include "dryrun/device/watchdog.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <deque>

#include "common/process.hpp"

namespace cuvet::dryrun {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::chrono::milliseconds tick{100};
// The executor says when a kernel only polls. One that works while it waits is taken to wait after this long.
constexpr Seconds patience{2};
constexpr Seconds long_launch{2};

struct Watchdog {
  std::vector<WatchedLaunch*> running;
  // Launches that overlap are charged once.
  Seconds spent{};
  Clock::time_point busy_since;
  bool has_thread = false;
  bool shows_line = false;
};

// What an UnfinishedLaunch points into.
class LaunchDescription {
 public:
  LaunchDescription(const WatchedLaunch& watched, const std::optional<ptx::execute::Outcome>& place)
      : place_(place.value_or(ptx::execute::Outcome())),
        mangled_name_(watched.launch.name),
        name_(readable_name(mangled_name_)) {
    for (ptx::execute::SourceFrame& frame : place_.stack) {
      frame.function = readable_name(frame.function);
      frames_.push_back({frame.function, frame.file, frame.line});
    }
    const auto triple = [](const Dim3& d) { return UnfinishedLaunch::Triple{d.x, d.y, d.z}; };
    launch = {watched.task.number,
              mangled_name_,
              name_,
              triple(watched.launch.shape.grid),
              triple(watched.launch.shape.block),
              watched.control.blocks_finished,
              place_.polls,
              frames_,
              triple(place_.block),
              triple(place_.thread),
              place_.message};
  }
  LaunchDescription(const LaunchDescription&) = delete;
  LaunchDescription& operator=(const LaunchDescription&) = delete;

  UnfinishedLaunch launch;

 private:
  ptx::execute::Outcome place_;
  std::string mangled_name_, name_;
  std::vector<UnfinishedLaunch::Frame> frames_;
};

struct Descriptions {
  std::optional<LaunchDescription> oldest;
  std::deque<LaunchDescription> deadlocks;  // each has ruined a context, so there are few
  std::size_t deadlocks_taken = 0;
};

void show_progress(Watchdog& watchdog) {
  const WatchedLaunch& oldest = *watchdog.running.front();
  const Seconds age = Clock::now() - oldest.began;
  if (age < long_launch || !setup().shows_progress || isatty(STDERR_FILENO) == 0) return;
  // The line must not wrap, or it could not be erased.
  constexpr std::size_t longest_name = 24;
  write_to_stderr(text(
      "\r\33[Kcuvet: {}: {} of {} in {:.0f} s\r", printable(readable_name(oldest.launch.name).substr(0, longest_name)),
      number(oldest.control.blocks_finished), counted(oldest.launch.shape.grid.volume(), "block"), age.count()));
  watchdog.shows_line = true;
}

void watch() {
  auto& watchdog = immortal<Watchdog>();
  for (;;) {
    std::this_thread::sleep_for(tick);
    const std::lock_guard lock(device_mutex());
    watchdog.has_thread = !watchdog.running.empty();
    if (!watchdog.has_thread) return;
    for (WatchedLaunch* launch : watchdog.running) {
      if (is_over_budget() || launch->task.context->fault != CUDA_SUCCESS) launch->control.cancel = true;
      if (launch->can_wait && Clock::now() - launch->began > patience) step_aside(launch->task);
    }
    show_progress(watchdog);
  }
}

}  // namespace

WatchedLaunch::WatchedLaunch(const KernelLaunch& watched, Task& its_task, bool may_wait)
    : launch(watched), task(its_task), can_wait(may_wait) {
  control.on_waiting = [this] {
    const std::lock_guard lock(device_mutex());
    step_aside(task);
  };
  // Of the blocks that go round a loop, the lowest is the one that the others may be waiting for.
  control.on_looping = [this](ptx::execute::Outcome place) {
    const std::lock_guard lock(device_mutex());
    const auto position = [](const Dim3& d) { return std::tuple(d.z, d.y, d.x); };
    const std::uint64_t finished = control.blocks_finished;
    if (std::exchange(blocks_at_loop, finished) != finished || !loop || position(place.block) <= position(loop->block))
      loop = std::move(place);
  };
  auto& watchdog = immortal<Watchdog>();
  if (!watchdog.has_thread) start_thread(watch);
  watchdog.has_thread = true;
  if (watchdog.running.empty()) watchdog.busy_since = began;
  watchdog.running.push_back(this);
}

WatchedLaunch::~WatchedLaunch() {
  auto& watchdog = immortal<Watchdog>();
  std::erase(watchdog.running, this);
  if (watchdog.running.empty()) watchdog.spent += Clock::now() - watchdog.busy_since;
  if (std::exchange(watchdog.shows_line, false)) write_to_stderr("\r\33[K");
}

bool oldest_launch(UnfinishedLaunch& launch) {
  const std::lock_guard lock(device_mutex());
  const std::vector<WatchedLaunch*>& running = immortal<Watchdog>().running;
  if (running.empty()) return false;
  launch = immortal<Descriptions>().oldest.emplace(*running.front(), running.front()->loop).launch;
  return true;
}

void keep_deadlock(const WatchedLaunch& launch, const ptx::execute::Outcome& outcome) {
  immortal<Descriptions>().deadlocks.emplace_back(launch, outcome);
}

bool take_deadlock(UnfinishedLaunch& launch) {
  const std::lock_guard lock(device_mutex());
  auto& all = immortal<Descriptions>();
  if (all.deadlocks_taken == all.deadlocks.size()) return false;
  launch = all.deadlocks[all.deadlocks_taken++].launch;
  return true;
}

bool is_over_budget() {
  const auto& watchdog = immortal<Watchdog>();
  const Seconds current = watchdog.running.empty() ? Seconds() : Clock::now() - watchdog.busy_since;
  return setup().budget_seconds > 0 && (watchdog.spent + current).count() >= setup().budget_seconds;
}

std::string readable_name(const std::string& mangled) {
  const std::unique_ptr<char, void (*)(void*)> full(
      mangled.starts_with("_Z") ? abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr) : nullptr, std::free);
  if (full == nullptr) return mangled;
  std::string_view name = full.get();
  int depth = 0;
  do {
    depth += name.back() == ')' ? 1 : name.back() == '(' ? -1 : 0;
    name.remove_suffix(1);
  } while (depth > 0 && !name.empty());
  if (name.starts_with("void ")) name.remove_prefix(5);
  return shorten(std::string(name));
}

}  // namespace cuvet::dryrun
