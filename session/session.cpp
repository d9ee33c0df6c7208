#include "session/session.hpp"

#include <unistd.h>

#include <thread>

#include "common/log.hpp"
#include "common/process.hpp"
#include "session/device/driver_log.hpp"
#include "session/device/stand_in.hpp"
#include "session/host/crashes.hpp"
#include "session/host/heap.hpp"
#include "session/host/heap_watch.hpp"
#include "session/startup.hpp"

namespace cuvet {
namespace {

enum class Phase { idle, starting, started };
std::atomic<Phase> phase = Phase::idle;

}  // namespace

Session::Session()
    : options_(process_options()),
      pid_(getpid()),
      stacks_(installation().bundled("libunwind.so.8"), options_.stack_depth),
      remote_(installation().bundled("cuvet-helper"), stacks_, options_) {}

Session* Session::start() {
  Phase expected = Phase::idle;
  if (phase == Phase::idle && phase.compare_exchange_strong(expected, Phase::starting)) {
    try {
      const NoCancel no_cancel;
      log::start(process_options().debug);
      auto* session = new Session;
      session->tell_of_obstacles();
      watch_crashes();
      driver_log::subscribe();
      log::info("checking");
      current_ = session;
    } catch (const std::exception& error) {
      tell_checking_is_off(error.what());
    }
    phase = Phase::started;
  }
  // The starting thread needs the loader's lock, which this one may hold: wait, but not for ever.
  for (int waited = 0; phase == Phase::starting && waited < 2000; ++waited) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return current();
}

bool Session::ever_started() { return phase != Phase::idle; }

void Session::give_up(std::string_view why) {
  if (current_.exchange(nullptr) != nullptr) tell_checking_is_off(why);
}

void Session::after_fork_in_child() {
  current_ = nullptr;
  this_thread.counts = nullptr;
  heap::has_watches = false;
  if (phase == Phase::starting) phase = Phase::started;
}

void Session::finish(Ending ending) {
  Session* session = current();
  // A vfork child shares this memory, and a signal handler may have interrupted cuvet. The helper finishes alone.
  if (session == nullptr || session->pid_ != getpid() || this_thread.in_cuvet) return;
  guarded([&] {
    if (session->options_.dry_run) report_dry_run(*session);
    const Busy busy;
    // A second thread that exits must not end the process before the summary is written.
    const std::lock_guard only_one(session->finishing_);
    if (current() == nullptr) return;
    std::vector<KernelRow> kernels;
    {
      // Not `locked`: any stop that is owed is dropped, as the process is ending anyway.
      const std::lock_guard lock(session->mutex_);
      session->world_.end_event();
      session->take_records();
      // A program that gives up does not tidy up first.
      session->checker_.on(event::Exiting{ending == Ending::succeeded}, this_thread.state);
      kernels = session->checker_.kernel_table();
    }
    // A program that ends well was not stuck, unless a signal's handler ends it from inside its wait.
    if (ending == Ending::halted || (ending == Ending::succeeded && this_thread.driver_depth == 0))
      session->remote_.mailbox().is_stalled = false;
    session->remote_.ask(message::Finish{ending == Ending::failed, std::move(kernels)});
    session->remote_.flush();
    current_ = nullptr;
  });
}

void Session::tell_of_obstacles() {
  driver();  // finds its functions now, while no lock is held
  const std::string heap_bounds = "the bounds of heap blocks";
  if (heap::allocator == heap::Allocator::in_front)
    gap({heap_bounds + ": the program has an allocator of its own", "check a build that uses glibc's malloc",
         std::string(heap::allocator_file)});
  if (heap::allocator == heap::Allocator::behind)
    gap({heap_bounds + ": the program's allocator is not glibc's", "run it with glibc's malloc",
         std::string(heap::allocator_file)});
  if (heap::allocator == heap::Allocator::unrecorded)
    gap({heap_bounds + ": there is no address space for their records", "raise ulimit -v"});
  if (const std::string& why = stacks_.python.obstacle(); !why.empty())
    gap({why, "use a usual build of CPython 3.10 to 3.14"});
}

void Session::examine_unordered_pairs() {
  this_thread.state.has_unordered_pairs = false;
  const auto rehearse = [this](const Kernel& kernel, const LaunchInput& input) {
    return kernels_.rehearse(kernel, input);
  };
  const std::vector<UnorderedPair> pairs = locked([&] { return checker_.take_unordered_pairs(); });
  std::vector<rules::Examination> results;
  results.reserve(pairs.size());
  for (const Busy busy; const UnorderedPair& pair : pairs) results.push_back(rules::examine(pair, rehearse));
  locked([&] {
    for (std::size_t i = 0; i < pairs.size(); ++i) checker_.examined(pairs[i], results[i]);
  });
}

void Session::send_reports() {
  Stop stop;
  guarded([&] { stop = remote_.flush(); });
  if (stop) stop.carry_out();
}

void Session::gap(const Gap& gap) {
  locked([&] { remote_.gap(gap); });
}

void Session::unmodelled(std::string_view call) {
  locked([&] {
    checker_.on(event::UnknownWrite{}, this_thread.state);
    remote_.unmodelled(call);
  });
}

void Session::count(std::atomic<std::uint64_t> Counts::*which, std::uint64_t n) {
  // Only this thread writes its own counts, so they need no locked instruction.
  if (Counts* own = this_thread.counts)
    return (own->*which).store((own->*which).load(std::memory_order_relaxed) + n, std::memory_order_relaxed);
  auto& counts = remote_.mailbox().counts;
  const std::size_t shared = counts.size() - 1;
  const std::size_t index = counting_threads_ < shared ? std::min(counting_threads_++, shared) : shared;
  if (index != shared) this_thread.counts = &counts[index];
  counts[index].*which += n;
}

}  // namespace cuvet
