// The thread that watches for launches that do not finish. It runs only while there is work on the device.
#include <csignal>
#include <thread>

#include "common/log.hpp"
#include "common/process.hpp"
#include "session/device/stand_in.hpp"
#include "session/session.hpp"

namespace cuvet {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::chrono::milliseconds between_looks{100};
// A longer gap between two looks means that the process was stopped, as a debugger or Ctrl-Z does.
constexpr Seconds longest_step{1};
constexpr unsigned idle_looks_before_ending = 5;

}  // namespace

Session::Blocking::Blocking(Session& session, const Call& call) : session_(session) {
  if (!session.marks_launches()) return;
  const Busy busy;
  id_ = session.blocking_calls_.enter(call);
  if (call.kind == CallKind::launch || call.kind == CallKind::graph_launch) session.start_watcher();
}

Session::Blocking::~Blocking() {
  if (const Busy busy; id_ != 0) session_.blocking_calls_.leave(id_, is_not_ready);
}

void Session::held_up(const Stream& stream) {
  if (!marks_launches() || options_.dry_run) return;
  if (const std::optional<Marker> marker = markers_.mark_copy(stream)) tell(event::StreamHeldUp{*marker});
}

void Session::start_watcher() {
  if (has_watcher_ || has_watcher_.exchange(true)) return;
  // The thread inherits this mask, so that the program's signals go to the program's threads.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto body = [](void* session) -> void* {
    pthread_setname_np(pthread_self(), "cuvet-watcher");
    guarded([session] { static_cast<Session*>(session)->watch(); });
    return nullptr;
  };
  pthread_t thread{};
  const int error = pthread_create(&thread, nullptr, body, this);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error == 0) return void(pthread_detach(thread));
  remote_.gap({"whether launches hang: cuvet could not start a thread", "raise ulimit -u and ulimit -v"});
}

void Session::watch() {
  auto last = std::chrono::steady_clock::now();
  for (unsigned idle_looks = 0; current() != nullptr;) {
    std::this_thread::sleep_for(between_looks);
    const auto now = std::chrono::steady_clock::now();
    watched_seconds_ += std::min<Seconds>(now - std::exchange(last, now), longest_step).count();
    idle_looks = look_for_hang() ? 0 : idle_looks + 1;
    if (idle_looks < idle_looks_before_ending) continue;
    // A launch that begins from here on starts another thread. One that has just begun did not.
    const Sequence seen = launches_watched_;
    has_watcher_ = false;
    const bool is_needed = blocking_calls_.look().has_calls || locked([&] { return checker_.now(); }) != seen;
    if (!is_needed || has_watcher_.exchange(true)) return;
  }
}

// Returns whether there is still something to watch.
bool Session::look_for_hang() {
  if (current() == nullptr) return false;
  const BlockingCalls::Look look = blocking_calls_.look();
  event::Progress progress{watched_seconds_, {}, look.waiting, look.launching};
  const auto [contexts, launches] = locked([&] { return std::pair(checker_.busy_contexts(), checker_.now()); });
  for (const Handle context : contexts) std::ranges::copy(markers_.progress(context), back_inserter(progress.reached));
  progress.launches = launches;
  if (options_.dry_run) progress.executing = oldest_executing_launch();

  const HangVerdict verdict = locked([&] {
    HangVerdict found = checker_.on(progress, this_thread.state);
    if (found.if_ended) remote_.stand_by(*found.if_ended);
    return found;
  });
  verdict.if_ended ? blocking_calls_.confirm_stall(look) : void(remote_.mailbox().is_stalled = false);
  if (verdict.if_ended) log::info(text("stalled in {}: {}", look.waiting->name, verdict.if_ended->message));

  // A dry run needs a moment to find the line.
  if (verdict.overdue && (!progress.executing || progress.executing->site)) {
    // A fault stops the markers too. A call that waited would have met it, and might hold up a query.
    const bool is_running = options_.dry_run || look.has_calls || may_be_running(*verdict.overdue);
    if (locked([&] { return checker_.time_out(is_running); })) Stop{.halt = true}.carry_out();
  }
  return verdict.is_busy || look.has_calls || std::exchange(launches_watched_, launches) != launches;
}

bool Session::may_be_running(const Stream& stream) {
  // A query would break a capture that another thread has open.
  const std::vector<Stream> usable = locked([&] { return checker_.busy_streams(); });
  if (captures_ > 0 || stream.per_thread || std::ranges::find(usable, stream) == usable.end()) return true;
  const Driver::InContext in_context(stream.context);
  return in_context && driver().query_stream(to_driver(stream)) == status::not_ready;
}

}  // namespace cuvet
