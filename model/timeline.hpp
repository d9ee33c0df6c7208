// Recent launches, and how far each stream is known to have got. No change takes longer, on average, when there are
// more streams.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "model/launch_history.hpp"
#include "model/precedence.hpp"

namespace cuvet {

class Timeline {
 public:
  PastLaunch& add(const Launch& launch);
  [[nodiscard]] Sequence now() const { return history_.newest(); }
  // The history holds the launches from this one up to `now`.
  [[nodiscard]] Sequence oldest() const { return history_.oldest(); }
  [[nodiscard]] const PastLaunch& at(Sequence launch) const { return history_.at(launch); }
  [[nodiscard]] PastLaunch& at(Sequence launch) { return history_.at(launch); }
  // The newest launch with the ticket; null if the history has none.
  [[nodiscard]] PastLaunch* find_ticket(std::uint64_t ticket);
  [[nodiscard]] Launch launch_of(const PastLaunch& past) const { return history_.launch_of(past); }

  void stream_created(Stream stream, bool blocking);
  void stream_destroyed(Stream stream);
  // Work of any kind is queued. Blocking streams and the legacy default stream wait for each other's.
  void stream_used(Stream stream) { use(stream); }
  void event_recorded(Handle event, Stream stream);
  void context_event_recorded(Handle event, Handle context);
  void event_destroyed(Handle event) { events_.erase(event); }
  void stream_waits_for(Stream stream, Handle event);
  // The host may learn, with no call, that the stream's work so far is done.
  void stream_signals(Stream stream) { precedence_.presume(end_of(use(stream))); }
  // A point for the work that the stream is about to be given.
  PointId mark(Stream stream);

  // `began` is the number of launches that had been made when the program began to wait.
  void stream_finished(Stream stream, Sequence began);
  void context_finished(Handle context, Sequence began);
  void event_finished(Handle event);
  // After a fault, from a marker: the launch after this one was running, and those behind it had not begun.
  void stream_reached(Stream stream, Sequence launch);

  // The launches of a context, or of all, that are not known to have finished, oldest first.
  [[nodiscard]] std::vector<const PastLaunch*> unfinished(std::optional<Handle> context) const;
  [[nodiscard]] bool has_finished(Stream stream, Sequence launch) const {
    return known(stream) == nullptr || launch <= known(stream)->finished;
  }
  [[nodiscard]] bool lost_unfinished(Handle context) const;
  [[nodiscard]] std::vector<Stream> busy_streams() const;
  [[nodiscard]] std::vector<Handle> busy_contexts() const;
  [[nodiscard]] bool is_busy(Handle context) const;
  [[nodiscard]] bool is_busy() const;
  [[nodiscard]] bool is_marked() const { return is_marked_; }

  // The newest first.
  [[nodiscard]] std::vector<const PastLaunch*> newest_since(Sequence since) const;

  // Whether the program has yet to wait for a point; and whether it has had no other way to learn of it either.
  [[nodiscard]] bool is_pending(PointId point) const { return precedence_.is_pending(point); }
  [[nodiscard]] bool may_be_running(PointId point) const {
    return is_pending(point) && !precedence_.is_presumed(point);
  }
  // Whether so much work has followed a point that it is no longer known to be pending.
  [[nodiscard]] bool may_have_lost(PointId point) const { return precedence_.may_have_lost(point); }
  // Those of the points that `later` does not wait for. Nothing if a thousand waits lie in between.
  [[nodiscard]] std::optional<std::set<PointId>> not_before(const std::vector<PointId>& points, PointId later) const {
    return precedence_.not_before(points, later);
  }

  [[nodiscard]] bool is_blocking(Stream stream) const { return known(stream) == nullptr || known(stream)->blocking; }
  [[nodiscard]] Sequence last_launch(Stream stream) const;
  // The launches since the stream was last known to be empty.
  [[nodiscard]] std::uint64_t queued(Stream stream) const;

 private:
  struct Context {
    std::set<Stream> active;  // with launches or waits that have not finished
    std::set<Stream> ahead;   // blocking streams with work that the legacy stream has not waited for
    std::size_t busy = 0;     // streams with unfinished launches
    std::uint64_t legacy_uses = 0;
  };

  struct Progress {
    Stream stream;
    Context* context = nullptr;
    Sequence launched = 0, finished = 0;
    Sequence forgotten = 0;  // the newest launch that has left the history
    std::uint64_t queued = 0;
    PointId point = PointId::none;  // the newest in this stream
    std::uint64_t legacy_uses_awaited = 0;
    bool blocking = true;  // ordered with the legacy default stream
    bool destroyed = false, marked = false;
    bool is_active = false, is_ahead = false;  // in its context's sets

    [[nodiscard]] bool is_busy() const { return launched > finished; }
  };

  Progress& progress_of(const Stream& stream);
  [[nodiscard]] const Progress* known(const Stream& stream) const;
  Progress& use(const Stream& stream);
  static void activate(Progress& progress);
  // The point behind all the stream's work so far; none if that has finished.
  PointId end_of(Progress& progress);
  void wait(Progress& waiter, PointId awaited);
  [[nodiscard]] PointId join(PointId first, PointId second);
  void finish(const Stream& stream, Sequence launch);
  void reach(PointId point, Sequence began);

  LaunchHistory history_;
  Precedence precedence_;
  std::map<Handle, Context> contexts_;
  std::map<Stream, Progress> streams_;
  std::unordered_map<Handle, PointId> events_;
  bool is_marked_ = false;
};

}  // namespace cuvet
