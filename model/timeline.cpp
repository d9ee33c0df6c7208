#include "model/timeline.hpp"

#include <algorithm>

namespace cuvet {

Timeline::Progress& Timeline::progress_of(const Stream& stream) {
  auto found = streams_.find(stream);
  if (found == streams_.end()) {
    // Launches in the history may be those of an earlier stream with the same handle.
    found = streams_.emplace(stream, Progress{stream, &contexts_[stream.context], 0, now()}).first;
  }
  return found->second;
}

const Timeline::Progress* Timeline::known(const Stream& stream) const {
  const auto found = streams_.find(stream);
  return found != streams_.end() ? &found->second : nullptr;
}

void Timeline::activate(Progress& progress) {
  if (!std::exchange(progress.is_active, true)) progress.context->active.insert(progress.stream);
}

PointId Timeline::end_of(Progress& progress) {
  if (progress.is_busy() && precedence_.launch_at(progress.point) != progress.launched)
    progress.point = precedence_.add({progress.stream, progress.launched, now(), progress.point});
  return precedence_.is_pending(progress.point) ? progress.point : PointId::none;
}

void Timeline::wait(Progress& waiter, PointId awaited) {
  if (!precedence_.is_pending(awaited)) return;
  waiter.point = precedence_.add({waiter.stream, waiter.launched, now(), waiter.point, awaited});
  activate(waiter);
}

PointId Timeline::join(PointId first, PointId second) {
  return second == PointId::none ? first : precedence_.add({{}, 0, now(), first, second});
}

Timeline::Progress& Timeline::use(const Stream& stream) {
  Progress& progress = progress_of(stream);
  Context& context = *progress.context;
  if (stream.handle == Stream::legacy) {
    ++context.legacy_uses;
    for (; !context.ahead.empty(); context.ahead.erase(context.ahead.begin())) {
      Progress& other = streams_.at(*context.ahead.begin());
      other.is_ahead = false;
      wait(progress, end_of(other));
    }
  } else if (progress.blocking) {
    if (std::exchange(progress.legacy_uses_awaited, context.legacy_uses) != context.legacy_uses)
      wait(progress, end_of(progress_of({stream.context})));
    if (!std::exchange(progress.is_ahead, true)) context.ahead.insert(stream);
  }
  return progress;
}

PastLaunch& Timeline::add(const Launch& launch) {
  Progress& progress = use(launch.stream);
  if (now() >= LaunchHistory::capacity) {
    const PastLaunch& oldest = history_.at(history_.oldest());
    if (oldest.stream == launch.stream) {
      progress.forgotten = oldest.sequence;
    } else if (const auto other = streams_.find(oldest.stream); other != streams_.end()) {
      other->second.forgotten = oldest.sequence;
    }
  }
  if (!progress.is_busy()) {
    ++progress.context->busy;
    progress.queued = 0;
    activate(progress);
  }
  ++progress.queued;
  PastLaunch& past = history_.add(launch);
  progress.launched = past.sequence;
  return past;
}

PastLaunch* Timeline::find_ticket(std::uint64_t ticket) {
  for (Sequence sequence = now(); history_.holds(sequence); --sequence) {
    if (history_.at(sequence).ticket == ticket) return &history_.at(sequence);
  }
  return nullptr;
}

void Timeline::stream_created(Stream stream, bool blocking) {
  Progress& progress = progress_of(stream);
  progress.blocking = blocking;
  progress.destroyed = false;
}

void Timeline::stream_destroyed(Stream stream) {
  // Work that is still queued runs on after its stream is destroyed.
  progress_of(stream).destroyed = true;
  finish(stream, 0);
}

void Timeline::event_recorded(Handle event, Stream stream) { events_[event] = end_of(use(stream)); }

void Timeline::context_event_recorded(Handle event, Handle context) {
  PointId all = PointId::none;
  for (const Stream& stream : contexts_[context].active) all = join(all, end_of(streams_.at(stream)));
  events_[event] = all;
}

void Timeline::stream_waits_for(Stream stream, Handle event) {
  // An event that has not been recorded yet holds nothing up.
  if (const auto recorded = events_.find(event); recorded != events_.end()) wait(use(stream), recorded->second);
}

PointId Timeline::mark(Stream stream) {
  Progress& progress = use(stream);
  activate(progress);
  return progress.point = precedence_.add({stream, progress.launched, now(), progress.point});
}

// Also forgets a stream that has nothing left to do, unless the program can still use it with flags of its own.
void Timeline::finish(const Stream& stream, Sequence launch) {
  const auto found = streams_.find(stream);
  if (found == streams_.end()) return;
  Progress& progress = found->second;
  Context& context = *progress.context;
  if (progress.is_busy() && launch >= progress.launched) --context.busy;
  progress.finished = std::max(progress.finished, launch);
  if (progress.is_busy() || precedence_.is_pending(progress.point)) return;

  if (std::exchange(progress.is_active, false)) context.active.erase(stream);
  if (std::exchange(progress.is_ahead, false)) context.ahead.erase(stream);
  if (progress.destroyed || stream.per_thread) streams_.erase(found);
}

void Timeline::reach(PointId point, Sequence began) {
  if (!precedence_.is_pending(point)) return;
  std::vector<std::pair<Stream, Sequence>> reached;
  precedence_.reach(point, began, [&](const Precedence::Point& p) { reached.emplace_back(p.stream, p.launch); });
  for (const auto& [stream, launch] : reached) finish(stream, std::min(launch, began));
}

void Timeline::stream_finished(Stream stream, Sequence began) {
  // A blocking stream waits for the legacy stream only when it is given work, so a wait is no use of it.
  const Progress* progress = stream.handle == Stream::legacy ? &use(stream) : known(stream);
  if (progress == nullptr) return;
  reach(progress->point, began);
  finish(stream, began);
}

void Timeline::context_finished(Handle context, Sequence began) {
  const std::set<Stream>& active = contexts_[context].active;
  for (const Stream& stream : std::vector(active.begin(), active.end())) {
    if (const Progress* progress = known(stream)) reach(progress->point, began);
    finish(stream, began);
  }
}

void Timeline::event_finished(Handle event) {
  if (const auto found = events_.find(event); found != events_.end()) reach(found->second, now());
}

void Timeline::stream_reached(Stream stream, Sequence launch) {
  if (const auto found = streams_.find(stream); found != streams_.end()) found->second.marked = is_marked_ = true;
  finish(stream, launch);
}

std::vector<const PastLaunch*> Timeline::unfinished(std::optional<Handle> context) const {
  std::vector<const PastLaunch*> result;
  std::map<Stream, const PastLaunch*> running;
  for (Sequence sequence = history_.oldest(); sequence <= now(); ++sequence) {
    const PastLaunch& launch = history_.at(sequence);
    const Progress* progress = known(launch.stream);
    if (progress == nullptr || sequence <= progress->finished || (context && launch.stream.context != context))
      continue;
    // The stream's marker follows all the nodes of a graph.
    const PastLaunch& head = *running.try_emplace(launch.stream, &launch).first->second;
    const bool with_head = &head == &launch || (head.graph_launch != StackId::none && head.when == launch.when);
    if (with_head || !progress->marked) result.push_back(&launch);
  }
  return result;
}

std::vector<const PastLaunch*> Timeline::newest_since(Sequence since) const {
  std::vector<const PastLaunch*> result;
  for (Sequence sequence = now(); sequence > since && history_.holds(sequence); --sequence)
    result.push_back(&history_.at(sequence));
  return result;
}

Sequence Timeline::last_launch(Stream stream) const { return known(stream) != nullptr ? known(stream)->launched : 0; }

std::uint64_t Timeline::queued(Stream stream) const { return known(stream) != nullptr ? known(stream)->queued : 0; }

bool Timeline::lost_unfinished(Handle context) const {
  return std::any_of(streams_.begin(), streams_.end(), [context](const auto& entry) {
    return entry.first.context == context && entry.second.forgotten > entry.second.finished;
  });
}

std::vector<Stream> Timeline::busy_streams() const {
  std::vector<Stream> result;
  for (const auto& [handle, context] : contexts_) {
    std::copy_if(context.active.begin(), context.active.end(), std::back_inserter(result),
                 [this](const Stream& stream) { return known(stream)->is_busy() && !known(stream)->destroyed; });
  }
  return result;
}

std::vector<Handle> Timeline::busy_contexts() const {
  std::vector<Handle> result;
  for (const auto& [handle, context] : contexts_) {
    if (context.busy != 0) result.push_back(handle);
  }
  return result;
}

bool Timeline::is_busy(Handle context) const { return contexts_.contains(context) && contexts_.at(context).busy != 0; }

bool Timeline::is_busy() const {
  return std::any_of(contexts_.begin(), contexts_.end(), [](const auto& entry) { return entry.second.busy != 0; });
}

}  // namespace cuvet
