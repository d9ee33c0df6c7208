#include "session/remote.hpp"

#include <unistd.h>

#include "common/log.hpp"
#include "common/process.hpp"
#include "session/host/loaded_files.hpp"

namespace cuvet {
namespace {

std::atomic<Remote*> made = nullptr;

// The last slots are kept for new causes, so that one cause with many places cannot use them all up.
constexpr std::size_t most_gaps_with_places = Mailbox::gap_slots - 256;

}  // namespace

Remote::Remote(const std::string& helper, Stacks& stacks, const Options& options)
    : stacks_(stacks), options_(options), pid_(getpid()), link_(helper, HelperLink::Purpose::report) {
  made = this;
}

Remote::~Remote() { made = nullptr; }

Remote* Remote::of_this_process() {
  Remote* remote = made;
  return remote != nullptr && remote->pid_ == getpid() ? remote : nullptr;
}

void Remote::update_files() {
  // The loader's lock is taken with neither of these held.
  const std::uint64_t now = loader_generation();
  if (const std::lock_guard lock(mutex_); now <= generation_) return;
  auto fresh = std::make_shared<const std::vector<LoadedFile>>(loaded_files());
  const std::lock_guard lock(mutex_);
  if (now > generation_) {
    generation_ = now;
    files_ = std::move(fresh);
  }
}

Remote::Turn::Turn(Remote& remote) {
  if (this_thread.in_checker) log::info("other threads wait while the helper looks into a suspected mistake");
  remote.update_files();
  lock_ = std::unique_lock(remote.link_mutex_);
  remote.catch_up();
}

void Remote::catch_up() {
  std::unique_lock lock(mutex_);
  std::vector<Queued> taken = std::exchange(queue_, {});
  const Files files = files_;
  lock.unlock();

  if (std::exchange(files_sent_, files) != files) link_.ask(message::SetFiles{*files});
  if (taken.empty()) return;
  if (std::vector<PythonFrame> fresh = stacks_.python_frames(python_frames_sent_); !fresh.empty()) {
    python_frames_sent_ += fresh.size();
    link_.ask(message::AddPythonFrames{std::move(fresh)});
  }
  for (Queued& queued : taken) send(queued);
}

void Remote::send(Queued& queued) {
  if (auto* draft = std::get_if<message::Draft>(&queued.request)) {
    const FindingId id = draft->id;
    const bool suppressed = link_.ask(std::move(*draft));
    const std::lock_guard lock(mutex_);
    drafted(id).suppressed = suppressed;
  } else if (const auto* publish = std::get_if<message::Publish>(&queued.request)) {
    if (!link_.ask(*publish)) return;
    const std::lock_guard lock(mutex_);
    Stop& stop = owed_[queued.thread];
    stop = {.trap = stop.trap || (options_.break_on_error && !drafted(publish->id).foreseen),
            .halt = options_.halt_on_error};
  } else if (const auto* foresee = std::get_if<message::Foresee>(&queued.request)) {
    const std::string title = link_.ask(*foresee);
    if (title.empty()) return;
    say(text("stopping at what will be {}, unless the program deals with it", title));
    owed_[queued.thread].trap = true;
  } else {
    link_.exchange(queued.request);
  }
}

Stop Remote::flush() {
  if (!std::exchange(needs_flush_, false)) return {};
  const Turn turn(*this);
  const auto owed = owed_.extract(pthread_self());
  return owed ? owed.mapped() : Stop();
}

void Remote::queue(message::Request request) {
  queue_.push_back({std::move(request), pthread_self()});
  needs_flush_ = true;
}

FindingId Remote::draft(const Finding& finding) {
  auto with_addresses = convert_stacks(finding, [this](StackId stack) { return stacks_.frames(stack); });
  const std::lock_guard lock(mutex_);
  drafts_.push_back({finding.rule, options_.suppressions.empty() ? std::optional(false) : std::nullopt});
  const auto id = static_cast<FindingId>(drafts_.size());
  queue(message::Draft{id, std::move(with_addresses), std::string(environment_value("PYTEST_CURRENT_TEST"))});
  return id;
}

void Remote::stand_by(const Finding& finding) {
  auto with_addresses = convert_stacks(finding, [this](StackId stack) { return stacks_.frames(stack); });
  const std::lock_guard lock(mutex_);
  queue(message::StandBy{std::move(with_addresses), std::string(environment_value("PYTEST_CURRENT_TEST"))});
}

message::SetTally& Remote::spilled(FindingId id) {
  return spilled_.try_emplace(id, message::SetTally{id}).first->second;
}

void Remote::count(FindingId id) {
  if (Mailbox::Tally* tally = mailbox().tally(static_cast<std::size_t>(id))) return void(++tally->count);
  const std::lock_guard lock(mutex_);
  ++spilled(id).count;
  queue(spilled(id));
}

void Remote::set_levels_at_exit(FindingId id, LevelsAtExit at_exit) {
  if (Mailbox::Tally* tally = mailbox().tally(static_cast<std::size_t>(id))) {
    tally->on_success = at_exit.on_success;
    tally->on_failure = at_exit.on_failure;
  } else {
    const std::lock_guard lock(mutex_);
    spilled(id).at_exit = at_exit;
    queue(spilled(id));
  }

  // By the time that the finding is decided, the program has left the call. A debugger loses nothing by a stop now.
  if (!options_.break_on_error || at_exit.on_success <= Level::note) return;
  const std::lock_guard lock(mutex_);
  if (drafted(id).foreseen || !is_debugged()) return;
  drafted(id).foreseen = true;
  queue(message::Foresee{id, at_exit.on_success});
}

void Remote::publish(FindingId id, Level level) {
  const std::lock_guard lock(mutex_);
  queue(message::Publish{id, level});
}

void Remote::add_note(FindingId id, const Note& note) {
  BasicNote<RawStack> with_addresses{note.message, stacks_.frames(note.stack), note.device};
  const std::lock_guard lock(mutex_);
  queue(message::AddNote{id, std::move(with_addresses)});
}

Level Remote::reported_level(FindingId id, Level level) {
  if (id == FindingId::none) return Level::none;
  const auto look = [this, id] {
    const std::lock_guard lock(mutex_);
    return drafted(id);
  };
  Drafted known = look();
  const std::string_view rule = name_of(known.rule);
  const Level chosen = is_hidden_note(options_, rule, level) ? Level::none : chosen_level(options_, rule, level);
  if (chosen != Level::none && !known.suppressed) {
    const Turn turn(*this);
    known = look();
  }
  return known.suppressed.value_or(false) ? Level::none : chosen;
}

GapId Remote::gap(const Gap& gap) {
  const std::lock_guard lock(mutex_);
  auto known = gaps_.find(gap);
  if (known == gaps_.end()) {
    Gap kept = gap;
    if (gaps_.size() >= most_gaps_with_places) kept.where.clear();
    bool is_new = false;
    std::tie(known, is_new) = gaps_.try_emplace(kept, static_cast<GapId>(gaps_.size() + 1));
    if (is_new) queue(message::AddGap{known->second, std::move(kept)});
  }
  count(known->second);
  return known->second;
}

void Remote::count(GapId id) {
  if (auto* counter = mailbox().gap_count(static_cast<std::size_t>(id)))
    counter->fetch_add(1, std::memory_order_relaxed);
}

void Remote::unmodelled(std::string_view call) {
  const std::lock_guard lock(mutex_);
  if (!unmodelled_.contains(call)) queue(message::AddUnmodelled{*unmodelled_.emplace(call).first});
}

}  // namespace cuvet
