#include "model/timeline.hpp"

#include <algorithm>

namespace cuvet {

PastLaunch& Timeline::add(const Launch& launch) {
  if (ring_.empty()) {  // reserved once, so that launches never move
    ring_.reserve(capacity);
    arguments_.reserve(argument_capacity);
  }
  PastLaunch& entry = ring_.size() < capacity ? ring_.emplace_back() : ring_[now_ % capacity];
  if (entry.sequence != 0) {
    if (const auto old = streams_.find(entry.stream); old != streams_.end()) old->second.overwritten = entry.sequence;
  }

  // Arguments lie in one piece: skip the end of the buffer if they do not fit there.
  const Bytes size = launch.arguments.size();
  if (const Bytes left = argument_capacity - arguments_end_ % argument_capacity; size > left) arguments_end_ += left;
  const Bytes offset = arguments_end_ % argument_capacity;
  if (arguments_.size() < offset + size) arguments_.resize(offset + size);
  std::copy(launch.arguments.begin(), launch.arguments.end(), arguments_.data() + offset);

  entry = {.sequence = ++now_,
           .kernel = launch.kernel,
           .configuration = launch.configuration,
           .stream = launch.stream,
           .stack = launch.call.stack,
           .arguments_at = arguments_end_,
           .argument_bytes = size};
  arguments_end_ += size;
  streams_[launch.stream].launched = now_;
  return entry;
}

Launch Timeline::launch_of(const PastLaunch& past) const {
  Launch launch{{{}, Api::runtime, past.stack}, past.kernel, past.configuration, past.stream};
  if (arguments_end_ - past.arguments_at <= argument_capacity) {
    launch.arguments = std::span(arguments_).subspan(past.arguments_at % argument_capacity, past.argument_bytes);
  }
  return launch;
}

void Timeline::stream_created(Stream stream, bool blocking) {
  Progress& progress = streams_[stream];
  if (progress.launched <= progress.finished) progress.finished = now_;
  progress.blocking = blocking;
  progress.destroyed = false;
}

void Timeline::stream_destroyed(Stream stream) {
  const auto found = streams_.find(stream);
  if (found == streams_.end()) return;
  // Work that is still queued runs on after its stream is destroyed.
  found->second.destroyed = true;
  if (found->second.launched <= found->second.finished) streams_.erase(found);
}

void Timeline::stream_finished(Stream stream, Sequence until) {
  const auto finish = [until](Progress& progress) { progress.finished = std::max(progress.finished, until); };
  if (stream.handle != Stream::legacy) {
    if (const auto found = streams_.find(stream); found != streams_.end()) finish(found->second);
    return;
  }
  for (auto& [other, progress] : streams_) {
    if (other.context == stream.context && progress.blocking) finish(progress);
  }
}

void Timeline::context_finished(Handle context, Sequence until) {
  for (auto& [stream, progress] : streams_) {
    if (stream.context == context) progress.finished = std::max(progress.finished, until);
  }
  std::erase_if(streams_, [](const auto& entry) {
    return (entry.second.destroyed || entry.first.per_thread) && entry.second.launched <= entry.second.finished;
  });
}

void Timeline::event_finished(Handle event) {
  if (const auto found = events_.find(event); found != events_.end()) {
    stream_finished(found->second.first, found->second.second);
  }
}

std::vector<const PastLaunch*> Timeline::unfinished(Handle context) const {
  std::vector<const PastLaunch*> result;
  for (Sequence index = now_ - ring_.size(); index < now_; ++index) {
    const PastLaunch& launch = ring_[index % capacity];
    const auto stream = streams_.find(launch.stream);
    if (launch.stream.context == context && stream != streams_.end() && launch.sequence > stream->second.finished) {
      result.push_back(&launch);
    }
  }
  return result;
}

bool Timeline::lost_unfinished(Handle context) const {
  return std::any_of(streams_.begin(), streams_.end(), [context](const auto& entry) {
    return entry.first.context == context && entry.second.overwritten > entry.second.finished;
  });
}

std::vector<Stream> Timeline::busy_streams() const {
  std::vector<Stream> result;
  for (const auto& [stream, progress] : streams_) {
    if (progress.launched > progress.finished && !progress.destroyed) result.push_back(stream);
  }
  return result;
}

}  // namespace cuvet
