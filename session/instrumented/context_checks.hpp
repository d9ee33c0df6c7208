// What the instrumented kernels of one context share: the log, the bitmaps, and each stream's memory.
#pragma once

#include <functional>

#include "session/instrumented/access_log.hpp"
#include "session/instrumented/queue_memory.hpp"
#include "session/instrumented/written_bitmaps.hpp"

namespace cuvet {

// Any thread may call any method, with the context current.
class ContextChecks {
 public:
  ContextChecks(Handle context, GuardZones& guards) : memory_(std::make_shared<ContextMemory>(context, guards)) {}

  // Null if the driver refuses its memory. The first call makes it, and gives it to `made`.
  const AccessLog* log(const std::function<void(std::shared_ptr<AccessLog>)>& made);

  [[nodiscard]] CheckMemory& blocks() const { return memory_->blocks; }
  std::shared_ptr<QueueMemory> memory_of(const Stream& stream);
  [[nodiscard]] std::shared_ptr<QueueMemory> new_graph_memory() const {
    return std::make_shared<QueueMemory>(memory_, true);
  }

  struct Marked {
    LiveBuffers buffers;
    bool has_run_short;
  };
  // As WrittenBitmaps::prepare.
  Marked with_bitmaps(const std::shared_ptr<const BufferContents>& contents, const Stream& stream);

  void buffer_freed(Address start);
  void stream_destroyed(const Stream& stream);
  // Retires the bitmaps and the streams' scratch memory.
  void retire_shadows();

 private:
  const std::shared_ptr<ContextMemory> memory_;
  std::once_flag log_tried_;
  std::shared_ptr<AccessLog> log_;

  std::mutex mutex_;
  std::map<Stream, std::shared_ptr<QueueMemory>> streams_;
  WrittenBitmaps bitmaps_{memory_->blocks};
};

}  // namespace cuvet
