// Kernels may order two streams themselves: one polls a flag that the other sets. No hook sees which work comes first
// then, so this tells which work cannot be judged.
#pragma once

#include "model/allocation.hpp"
#include "model/timeline.hpp"

namespace cuvet {

// The memory that a piece of work may use.
struct Reach {
  struct Buffer {
    const Allocation* buffer = nullptr;
    bool written = false, polled = false;
  };

  void add(const Buffer& added);

  std::vector<Buffer> buffers = {};
  bool writes_unknown = false, polls_unknown = false;  // device memory that is none of these buffers
  bool polls_outside = false;                          // memory that the host may write
};

// Whether the host, another process or a network card can use the buffer with no call.
bool is_shared_outside(const Allocation& buffer);

class FlagWaits {
 public:
  explicit FlagWaits(const Timeline& timeline) : timeline_(timeline) {}

  // Returns whether the work has linked two streams: one may write what the other polls.
  bool add(const Stream& stream, PointId point, const Reach& reach);
  // The stream may wait for anything at this point.
  void link(const Stream& stream, PointId point);

  // Whether the work at a point may have been waited for through a flag.
  [[nodiscard]] bool may_order(PointId point) const { return point <= linked_until_; }
  // Whether a kernel may be polling a flag that later work sets.
  [[nodiscard]] bool may_link_later();

 private:
  // The newest work of each stream that does something to a buffer.
  using Newest = std::map<Stream, PointId>;
  using ByBuffer = std::unordered_map<Address, Newest>;
  static constexpr Address unknown_buffer{};

  // Drops what has finished, and returns whether any is left.
  bool prune(Newest& newest) const;
  void prune(ByBuffer& all) const;
  [[nodiscard]] Newest unordered(Newest& newest, const Stream& stream, PointId point) const;
  bool polls(Address buffer, const Stream& stream, PointId point);
  bool writes(Address buffer, const Stream& stream, PointId point);

  const Timeline& timeline_;
  ByBuffer pollers_, writers_;
  Newest linked_;
  PointId linked_until_ = PointId::none;
  std::size_t sweep_at_ = 0;
};

}  // namespace cuvet
