// Recent launches, and how far each stream is known to have got.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "model/events.hpp"

namespace cuvet {

struct PastLaunch {
  Sequence sequence = 0;
  std::shared_ptr<const Kernel> kernel;
  Configuration configuration;
  Stream stream;
  StackId stack = StackId::none;         // the launch, or where a graph's node was recorded
  StackId graph_launch = StackId::none;  // set for a graph's node
  FindingId finding = FindingId::none;   // what the launch was already reported for
  Moment when = 0;
  bool is_first = false;  // from its call site
  std::uint64_t arguments_at = 0;
  Bytes argument_bytes = 0;
};

class Timeline {
 public:
  static constexpr std::size_t capacity = 16384;
  static constexpr std::size_t argument_capacity = std::size_t{4} << 20;

  PastLaunch& add(const Launch& launch);
  [[nodiscard]] Sequence now() const { return now_; }

  // Its arguments are empty once newer launches have overwritten them.
  [[nodiscard]] Launch launch_of(const PastLaunch& past) const;

  void stream_created(Stream stream, bool blocking);
  void stream_destroyed(Stream stream);
  void event_recorded(Handle event, Stream stream) { events_[event] = {stream, now_}; }
  void event_destroyed(Handle event) { events_.erase(event); }

  // `until` is the time at which the program began to wait.
  void stream_finished(Stream stream, Sequence until);
  void context_finished(Handle context, Sequence until);
  void event_finished(Handle event);

  // The launches of a context that are not known to have finished, oldest first.
  [[nodiscard]] std::vector<const PastLaunch*> unfinished(Handle context) const;
  [[nodiscard]] bool lost_unfinished(Handle context) const;
  [[nodiscard]] std::vector<Stream> busy_streams() const;

 private:
  struct Progress {
    Sequence launched = 0;
    Sequence finished = 0;
    Sequence overwritten = 0;  // the newest launch that left the ring
    bool blocking = true;      // ordered with the legacy default stream
    bool destroyed = false;
  };

  Sequence now_ = 0;
  std::vector<PastLaunch> ring_;
  Blob arguments_;
  std::uint64_t arguments_end_ = 0;
  std::map<Stream, Progress> streams_;
  std::unordered_map<Handle, std::pair<Stream, Sequence>> events_;
};

}  // namespace cuvet
