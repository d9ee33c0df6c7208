// The helper, as the rest of the library sees it: a place to send findings and to ask about binaries.
//
// Any thread may use it, with or without the session's lock. What a Sink is told is only queued, and the thread that
// told it calls flush() once it has let go of that lock.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <set>

#include "channel/helper_link.hpp"
#include "common/options.hpp"
#include "session/host/stacks.hpp"
#include "session/stop.hpp"
#include "session/thread.hpp"

namespace cuvet {

class Remote final : public Sink {
 public:
  // Throws if the helper cannot be started.
  Remote(const std::string& helper, Stacks& stacks, const Options& options);
  Remote(const Remote&) = delete;
  Remote& operator=(const Remote&) = delete;
  ~Remote() override;

  // It outlasts the checking. Null before CUDA is used, and in the child of a fork or a vfork.
  static Remote* of_this_process();

  // First sends what is queued, and brings the helper's list of loaded files up to date.
  template <class Request>
  typename Request::Reply ask(Request request) {
    const Turn turn(*this);
    return link_.ask(std::move(request));
  }

  // Sends what is queued, if this thread has added to it. Returns what --halt-on-error or --break-on-error asks of this
  // thread. Throws as ask does.
  Stop flush();
  static bool needs_flush() { return needs_flush_; }
  // Whether this thread is in ask or flush, as it may be when a signal handler runs.
  static bool is_busy() { return is_busy_; }

  [[nodiscard]] Mailbox& mailbox() const { return link_.mailbox(); }

  FindingId draft(const Finding& finding) override;
  void count(FindingId id) override;
  void set_levels_at_exit(FindingId id, LevelsAtExit at_exit) override;
  void publish(FindingId id, Level level) override;
  void add_note(FindingId id, const Note& note) override;
  // It waits for the helper only if there are suppressions and the draft is still queued.
  Level reported_level(FindingId id, Level level) override;
  GapId gap(const Gap& gap) override;
  void count(GapId id) override;
  // As message::StandBy.
  void stand_by(const Finding& finding);
  void unmodelled(std::string_view call);
  void end_test(std::string name) { ask(message::EndTest{std::move(name)}); }

 private:
  using Files = std::shared_ptr<const std::vector<LoadedFile>>;

  // Holds the link, with nothing left in the queue.
  class Turn {
   public:
    explicit Turn(Remote& remote);

   private:
    const ScopedFlag busy_{is_busy_};
    std::unique_lock<std::mutex> lock_;
  };

  struct Queued {
    message::Request request;
    pthread_t thread;
  };

  struct Drafted {
    Rule rule;
    std::optional<bool> suppressed;  // unknown until the helper has the draft
    bool foreseen = false;
  };

  void update_files();
  // These need link_mutex_.
  void catch_up();
  void send(Queued& queued);
  // These need mutex_.
  void queue(message::Request request);
  Drafted& drafted(FindingId id) { return drafts_.at(static_cast<std::size_t>(id) - 1); }
  message::SetTally& spilled(FindingId id);

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local bool needs_flush_ = false, is_busy_ = false;

  Stacks& stacks_;
  const Options& options_;
  const pid_t pid_;

  std::mutex link_mutex_;  // taken before mutex_
  HelperLink link_;
  Files files_sent_;
  std::size_t python_frames_sent_ = 0;
  std::map<pthread_t, Stop> owed_;

  std::mutex mutex_;  // never held while the helper works
  std::vector<Queued> queue_;
  Files files_;
  std::uint64_t generation_ = 0;
  std::deque<Drafted> drafts_;
  std::map<FindingId, message::SetTally> spilled_;  // the tallies that the mailbox has no room for
  std::map<Gap, GapId> gaps_;
  std::set<std::string, std::less<>> unmodelled_;
};

}  // namespace cuvet
