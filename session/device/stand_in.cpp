#include "session/device/stand_in.hpp"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/process.hpp"
#include "session/host/symbols.hpp"
#include "session/session.hpp"
#include "session/startup.hpp"

namespace cuvet {
namespace {

// The first use is in a constructor, under the loader's lock.
const dryrun::StandIn* loaded_stand_in = nullptr;
bool is_loading_stand_in = false;

void* open_bundled(const char* file, int flags) {
  void* library = dlopen(installation().bundled(file).c_str(), RTLD_NOW | flags);
  if (library != nullptr) return library;
  say(text("cannot start a dry run: {}", dlerror()));
  constexpr int own_failure = 125;
  for (;;) syscall(SYS_exit_group, own_failure);
}

std::optional<ExecutingLaunch> launch_from(bool (*ask)(dryrun::UnfinishedLaunch&)) {
  dryrun::UnfinishedLaunch given;
  if (!ask(given)) return {};
  const auto dim = [](const dryrun::UnfinishedLaunch::Triple& t) { return Dim3{t[0], t[1], t[2]}; };
  DeviceSite site{{}, dim(given.block_index), dim(given.thread_index)};
  for (const auto& frame : given.stack)
    site.stack.push_back({std::string(frame.function), std::string(frame.file), frame.line});
  return {{given.number,
           std::string(given.mangled_name),
           std::string(given.name),
           {dim(given.grid), dim(given.block)},
           given.blocks_finished,
           given.polls,
           site.stack.empty() ? std::nullopt : std::optional(site),
           std::string(given.deadlock)}};
}

}  // namespace

std::optional<ExecutingLaunch> oldest_executing_launch() { return launch_from(stand_in().oldest_launch); }
std::optional<ExecutingLaunch> take_deadlocked_launch() { return launch_from(stand_in().take_deadlock); }

const dryrun::StandIn& stand_in() {
  if (loaded_stand_in != nullptr) return *loaded_stand_in;
  is_loading_stand_in = true;
  void* entry = real_symbol(open_bundled(dryrun::library_file, RTLD_LOCAL), dryrun::entry_name);
  is_loading_stand_in = false;
  const Options& options = process_options();
  loaded_stand_in = reinterpret_cast<dryrun::Entry>(entry)({
      .devices = options.devices,
      .executes = !options.light,
      .budget_seconds = static_cast<double>(options.execution_budget),
      .shows_progress = !options.quiet,
      .exported_hook = exported_hook,
      .looked_up_hook = looked_up_hook,
      .in_per_thread_call = [] { return this_thread.per_thread_call; },
  });
  return *loaded_stand_in;
}

void start_dry_run() {
  stand_in().redirect_runtime(nullptr);
  open_bundled("dry-run/libcuda.so.1", RTLD_GLOBAL);
}

std::uint64_t report_dry_run(Session& session) {
  std::uint64_t skipped = 0;
  for (dryrun::Omission left; stand_in().take_omission(left);) {
    const bool is_skip = left.skipped_launches != 0;
    if (is_skip) session.tell(event::WorkSkipped{.was_polling = left.was_polling});
    // A skipped kernel has not marked the bytes that it would have written.
    if (is_skip && process_options().thorough) session.tell(event::UnknownWrite{});
    skipped += left.skipped_launches;
    const Gap gap{std::string(left.what), std::string(left.remedy), std::string(left.kernel), is_skip ? "launch" : ""};
    for (std::uint64_t i = 0; i < std::max(left.skipped_launches, std::uint64_t{1}); ++i) session.gap(gap);
  }
  if (const std::uint64_t launches = stand_in().take_executed_launches())
    session.count(&Counts::executed_launches, launches);
  return skipped;
}

}  // namespace cuvet

// Called by the empty libcuda.so.1 as each shared library begins its initialisation.
CUVET_EXPORT void cuvet_library_starts(const void* inside) {
  using namespace cuvet;
  const int saved = errno;
  // Valgrind's library starts before the C library has set the environment, from which the options are read once.
  if (environ != nullptr && !is_loading_stand_in && process_options().dry_run) stand_in().redirect_runtime(inside);
  errno = saved;
}
