#include "session/instrumented/context_checks.hpp"

namespace cuvet {

const AccessLog* ContextChecks::log(const std::function<void(std::shared_ptr<AccessLog>)>& made) {
  std::call_once(log_tried_, [&] {
    log_ = AccessLog::create();
    if (log_ != nullptr) made(log_);
  });
  return log_.get();
}

std::shared_ptr<QueueMemory> ContextChecks::memory_of(const Stream& stream) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<QueueMemory>& entry = streams_[stream];
  if (entry == nullptr) entry = std::make_shared<QueueMemory>(memory_, false);
  return entry;
}

ContextChecks::Marked ContextChecks::with_bitmaps(const std::shared_ptr<const BufferContents>& contents,
                                                  const Stream& stream) {
  const std::lock_guard lock(mutex_);
  return {bitmaps_.prepare(contents, stream), bitmaps_.has_run_short()};
}

void ContextChecks::buffer_freed(Address start) {
  const std::lock_guard lock(mutex_);
  bitmaps_.buffer_freed(start);
}

void ContextChecks::stream_destroyed(const Stream& stream) {
  const std::lock_guard lock(mutex_);
  streams_.erase(stream);
  bitmaps_.stream_destroyed(stream);
}

void ContextChecks::retire_shadows() {
  const std::lock_guard lock(mutex_);
  bitmaps_.give_up();
  for (const auto& [stream, memory] : streams_) memory->retire_scratch();
}

}  // namespace cuvet
