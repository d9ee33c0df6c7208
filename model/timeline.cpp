#include "model/timeline.hpp"

#include <emmintrin.h>

#include <algorithm>

#include "common/prefetch.hpp"

namespace cuvet {
namespace {

constexpr Bytes most_cached = 2048, fetched_ahead = 1024;

void prefetch_range(Address start, Bytes size) {
  for (Bytes at = 0; at < size; at += cache_line) prefetch(raw(start) + at);
}

// Kilobytes that are read only after a fault would push the program's own data out of the cache.
[[gnu::noinline, gnu::hot]] void copy_past_the_cache(std::span<const std::uint8_t> from, std::uint8_t* to) {
  const std::size_t head = std::min(-raw(address_of(to)) % cache_line, from.size());
  const std::size_t tail = from.size() - (from.size() - head) % cache_line;
  std::copy_n(from.data(), head, to);
  for (std::size_t at = head; at < tail; at += sizeof(__m128i))
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + at), _mm_loadu_si128(reinterpret_cast<const __m128i*>(&from[at])));
  std::copy_n(from.data() + tail, from.size() - tail, to + tail);
  _mm_sfence();
}

}  // namespace

inline Timeline::Progress& Timeline::progress_of(const Stream& stream) {
  return *recent_streams_.find(stream, static_cast<std::uint64_t>(stream.handle), [&] { return look_up(stream); });
}

Timeline::Progress* Timeline::look_up(const Stream& stream) { return &streams_[stream]; }

void Timeline::grow_ring() {
  ring_.reserve(capacity);  // so that launches never move
  arguments_.reserve(argument_capacity);
  ring_.emplace_back();
}

void Timeline::grow_arguments(Bytes size) { arguments_.resize(std::min(size + 4096, argument_capacity)); }

[[gnu::noinline]] void Timeline::note_overwritten(const PastLaunch& entry) {
  if (const auto old = streams_.find(entry.stream); entry.sequence != 0 && old != streams_.end())
    old->second.overwritten = entry.sequence;
}

void Timeline::keep(const Kernel& kernel) {
  if (kernels_.size() == kernels_.capacity()) {
    std::erase_if(kernels_, [this](const auto& old) {
      if (old->last_launch + capacity <= now_) old->last_launch = 0;
      return old->last_launch == 0;
    });
    kernels_.reserve(2 * kernels_.size());
  }
  kernels_.push_back(kernel.shared_from_this());
}

[[gnu::hot]] PastLaunch& Timeline::add(const Launch& launch) {
  if (now_ < capacity) [[unlikely]]
    grow_ring();
  if (launch.kernel->last_launch == 0) [[unlikely]]
    keep(*launch.kernel);
  Progress& progress = progress_of(launch.stream);
  PastLaunch& entry = ring_[now_ % capacity];
  if (entry.stream == launch.stream) [[likely]] {
    progress.overwritten = std::max(progress.overwritten, entry.sequence);
  } else {
    note_overwritten(entry);
  }

  // Arguments lie in one piece: skip the end of the buffer if they do not fit there.
  const Bytes size = launch.arguments.size();
  if (const Bytes left = argument_capacity - arguments_end_ % argument_capacity; size > left) [[unlikely]]
    arguments_end_ += left;
  const Bytes offset = arguments_end_ % argument_capacity;
  if (arguments_.size() < offset + size) [[unlikely]]
    grow_arguments(offset + size);
  if (size < most_cached) [[likely]] {
    std::copy_n(launch.arguments.data(), size, arguments_.data() + offset);
  } else {
    copy_past_the_cache(launch.arguments, arguments_.data() + offset);
  }

  entry.sequence = launch.kernel->last_launch = ++now_;
  entry.kernel = launch.kernel;
  entry.configuration = launch.configuration;
  entry.stream = launch.stream;
  entry.stack = launch.call.stack;
  entry.graph_launch = StackId::none;
  entry.finding = FindingId::none;
  entry.is_first = false;
  entry.when = 0;
  entry.arguments_at = arguments_end_;
  entry.argument_bytes = static_cast<std::uint16_t>(size);
  arguments_end_ += size;
  // The rings are larger than the cache, and the driver's work comes between two launches.
  prefetch_range(address_of(ring_.data() + now_ % capacity), sizeof(PastLaunch));
  const Bytes used = std::min(size, fetched_ahead);
  prefetch_range(address_of(arguments_.data()) + (arguments_end_ + fetched_ahead - used) % argument_capacity, used);
  progress.queued = progress.launched > progress.finished ? progress.queued + 1 : 1;
  progress.launched = now_;
  if (launch.stream.handle != Stream::legacy) ordered_context_.reset();
  stream_used(launch.stream);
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
  ordered_context_.reset();
}

void Timeline::stream_destroyed(Stream stream) {
  const auto found = streams_.find(stream);
  if (found == streams_.end()) return;
  // Work that is still queued runs on after its stream is destroyed.
  found->second.destroyed = true;
  if (found->second.launched <= found->second.finished) streams_.erase(found);
  recent_streams_.clear();
}

Timeline::Clock Timeline::clock_of(Stream stream) const {
  Clock clock;
  const auto include = [&](const Stream& other, const Progress& progress) {
    if (progress.launched > progress.finished) clock[other] = progress.launched;
    for (const auto& [earlier, launch] : progress.after) clock[earlier] = std::max(clock[earlier], launch);
  };
  const auto own = streams_.find(stream);
  const bool is_legacy = stream.handle == Stream::legacy, blocking = own == streams_.end() || own->second.blocking;
  if (is_legacy) {
    for (const auto& [other, progress] : streams_) {
      if (other.context == stream.context && progress.blocking) include(other, progress);
    }
    return clock;
  }
  if (own != streams_.end()) include(stream, own->second);
  if (const auto legacy = streams_.find({stream.context}); blocking && legacy != streams_.end())
    include(legacy->first, legacy->second);
  return clock;
}

void Timeline::order_after_blocking_streams(Stream legacy) {
  ordered_context_ = legacy.context;
  Clock& after = streams_[legacy].after;
  for (const auto& [other, progress] : streams_) {
    if (other == legacy || other.context != legacy.context || !progress.blocking) continue;
    if (progress.launched > progress.finished) after[other] = progress.launched;
    for (const auto& [earlier, launch] : progress.after) after[earlier] = std::max(after[earlier], launch);
  }
}

void Timeline::event_recorded(Handle event, Stream stream) {
  stream_used(stream);
  events_[event] = clock_of(stream);
}

void Timeline::stream_waits_for(Stream stream, Handle event) {
  const auto recorded = events_.find(event);
  if (recorded == events_.end()) return stream_waits_for_unknown(stream);
  Clock& after = streams_[stream].after;
  for (const auto& [other, launch] : recorded->second) after[other] = std::max(after[other], launch);
  // What has finished needs no waiting for, and streams come and go.
  std::erase_if(after, [this](const auto& entry) {
    const auto other = streams_.find(entry.first);
    return other == streams_.end() || other->second.finished >= entry.second;
  });
  ordered_context_.reset();
  stream_used(stream);
}

void Timeline::finish(const Clock& clock, Sequence until) {
  for (const auto& [stream, launch] : clock) {
    if (const auto found = streams_.find(stream); found != streams_.end()) {
      found->second.finished = std::max(found->second.finished, std::min(launch, until));
    }
  }
}

void Timeline::stream_finished(Stream stream, Sequence until) {
  // A blocking stream waits for the legacy stream only when it has work of its own.
  Clock clock = clock_of(stream);
  if (const auto legacy = clock.find({stream.context}); stream.handle != Stream::legacy && legacy != clock.end()) {
    const auto own = streams_.find(stream);
    clock = own != streams_.end() ? own->second.after : Clock();
    clock[stream] = until;
  }
  finish(clock, until);
}

void Timeline::stream_reached(Stream stream, Sequence launch) {
  finish({{stream, launch}}, launch);
  if (const auto found = streams_.find(stream); found != streams_.end()) found->second.marked = is_marked_ = true;
}

void Timeline::context_finished(Handle context, Sequence until) {
  for (auto& [stream, progress] : streams_) {
    if (stream.context == context) progress.finished = std::max(progress.finished, until);
  }
  recent_streams_.clear();
  std::erase_if(streams_, [](const auto& entry) {
    return (entry.second.destroyed || entry.first.per_thread) && entry.second.launched <= entry.second.finished;
  });
}

void Timeline::event_finished(Handle event) {
  if (const auto found = events_.find(event); found != events_.end()) finish(found->second, now_);
}

std::vector<const PastLaunch*> Timeline::unfinished(Handle context) const {
  std::vector<const PastLaunch*> result;
  std::map<Stream, const PastLaunch*> running;
  for (Sequence index = now_ - ring_.size(); index < now_; ++index) {
    const PastLaunch& launch = ring_[index % capacity];
    const auto stream = streams_.find(launch.stream);
    if (launch.stream.context != context || stream == streams_.end() || launch.sequence <= stream->second.finished)
      continue;
    // One marker follows all the nodes of a graph.
    const PastLaunch& head = *running.try_emplace(launch.stream, &launch).first->second;
    const bool with_head = &head == &launch || (head.graph_launch != StackId::none && head.when == launch.when);
    if (with_head || !stream->second.marked) result.push_back(&launch);
  }
  return result;
}

std::vector<const PastLaunch*> Timeline::newest_since(Sequence since) const {
  std::vector<const PastLaunch*> result;
  for (Sequence index = now_; index > std::max(since, now_ - ring_.size()); --index)
    result.push_back(&ring_[(index - 1) % capacity]);
  return result;
}

std::vector<const PastLaunch*> Timeline::not_ordered_before(Stream stream, std::size_t most) const {
  Clock clock = clock_of(stream);
  // A wait for something unknown is passed on by events, which a clock cannot tell: so any such wait counts for all.
  Sequence unknown = 0, oldest = now_;
  for (const auto& [other, progress] : streams_) {
    unknown = std::max(unknown, progress.after_all);
    Sequence& ordered = clock[other] = std::max(clock[other], progress.finished);
    if (progress.launched > ordered) oldest = std::min(oldest, ordered);
  }
  std::vector<const PastLaunch*> result;
  for (Sequence index = now_; index > std::max({oldest, unknown, now_ - ring_.size()}) && result.size() < most;
       --index) {
    const PastLaunch& launch = ring_[(index - 1) % capacity];
    const auto ordered = clock.find(launch.stream);
    if (streams_.contains(launch.stream) && launch.sequence > ordered->second) result.push_back(&launch);
  }
  return result;
}

Sequence Timeline::last_launch(Stream stream) const {
  return streams_.contains(stream) ? streams_.at(stream).launched : 0;
}

std::uint64_t Timeline::queued(Stream stream) const {
  return streams_.contains(stream) ? streams_.at(stream).queued : 0;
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
