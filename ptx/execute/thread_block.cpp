// A block's memory, its barriers, and the turns of its warps.
#include <cstdio>
#include <utility>

#include "ptx/execute/machine.hpp"

namespace cuvet::ptx::execute {
namespace {

// A polling loop may have barriers in it, so a block goes on counting as waiting for some rounds with no poll.
constexpr unsigned rounds_between_polls = 8;

std::size_t warps_of(const Grid& grid) { return (grid.threads_per_block + warp_size - 1) / warp_size; }

std::string hexadecimal(Lanes lanes) {
  char text[16];
  std::snprintf(text, sizeof text, "0x%08x", lanes);
  return text;
}

}  // namespace

Storage::Storage(std::size_t size) : allocation_(std::calloc(size + alignof(Image::Line), 1), std::free) {
  if (allocation_ == nullptr) throw std::bad_alloc();
  aligned_ = reinterpret_cast<std::byte*>(round_up(reinterpret_cast<u64>(allocation_.get()), alignof(Image::Line)));
}

ThreadBlock::ThreadBlock(const Grid& launched, MappingCache& cache)
    : grid(launched),
      mappings(cache),
      registers_(warps_of(grid) * grid.image.register_bytes),
      stacks_(warps_of(grid) * warp_size * grid.stack_limit),
      shared_(grid.shared_limit) {
  shared = {0, grid.shared_limit, shared_.data(), 0, true};
  warps_.reserve(warps_of(grid));
  for (std::size_t at = 0; at < warps_of(grid); ++at) {
    warps_.emplace_back(*this, at, registers_.data() + at * grid.image.register_bytes,
                        stacks_.data() + at * warp_size * grid.stack_limit);
  }
}

void ThreadBlock::start(u64 block_number) {
  const Dim3& shape = grid.launch.grid;
  number = block_number;
  index = {static_cast<u32>(number % shape.x), static_cast<u32>(number / shape.x % shape.y),
           static_cast<u32>(number / shape.x / shape.y)};
  barriers = {};
  live_warps = static_cast<u32>(warps_.size());
  waiting_rounds_ = 0;
  std::memset(shared.bytes, 0, reserved_shared);
  poison(shared.bytes + reserved_shared, shared.size - reserved_shared);
  for (Warp& warp : warps_) warp.start();
}

ThreadBlock::Progress ThreadBlock::run_round() {
  bool ran = false;
  for (Warp& warp : warps_) {
    try {
      ran |= warp.run();
    } catch (const Fault& fault) {
      failure = warp.outcome(fault, warp.current());
      assertion = fault.assertion;
      return Progress::failed;
    }
  }
  if (live_warps == 0) return Progress::finished;
  if (!ran) {
    failure = deadlock();
    return Progress::failed;
  }
  if (waiting_rounds_ > 0) --waiting_rounds_;
  if (std::exchange(spun, false)) waiting_rounds_ = rounds_between_polls;
  if (std::exchange(advanced, false)) waiting_rounds_ = 0;
  return waiting_rounds_ > 0 ? Progress::waiting : Progress::running;
}

std::optional<Outcome> ThreadBlock::take_loop() {
  std::optional<Outcome> first;
  for (Warp& warp : warps_) {
    if (std::optional<Outcome> loop = warp.take_loop(); !first) first = std::move(loop);
  }
  return first;
}

void ThreadBlock::settle_barrier(Barrier& barrier) {
  const u32 counted_warps = barrier.expected_threads / warp_size;
  const bool is_for_all = counted_warps == 0 || counted_warps == warps_.size();
  if (barrier.arrived_warps == 0 || barrier.arrived_warps < (is_for_all ? live_warps : counted_warps)) return;
  completed = std::exchange(barrier, {});
  for (const unsigned warp : Each{completed.waiting_warps}) warps_[warp].leave_barrier();
}

void ThreadBlock::settle_barriers() {
  for (Barrier& barrier : barriers) {
    if (barrier.arrived_warps != 0) settle_barrier(barrier);
  }
}

// Every thread waits. One that waits for lanes of its own warp is the cause of the others' wait.
Outcome ThreadBlock::deadlock() const {
  const Warp* stuck = nullptr;
  for (const Warp& warp : warps_) {
    if (stuck == nullptr && warp.live != 0) stuck = &warp;
    for (const Group& group : warp.groups()) {
      if (group.state != Group::State::at_warp_function) continue;
      const unsigned lane = first_lane(group.lanes);
      const auto mask = static_cast<Lanes>(warp.get(group.next->in[0], lane));
      return warp.outcome({Status::deadlock, lane,
                           "waits in a warp function with the mask " + hexadecimal(mask) + " for lanes " +
                               hexadecimal(mask & warp.live & ~group.lanes) + ", which wait somewhere else"},
                          *group.next);
    }
  }
  if (stuck == nullptr) return {};
  const Group& group = stuck->groups().front();
  const unsigned lane = first_lane(group.lanes);
  const u64 name = stuck->get(group.next->in[0], lane), counted = stuck->get(group.next->in[1], lane);
  u32 alive = 0;
  for (const Warp& warp : warps_) alive += count_of(warp.live);
  return stuck->outcome({Status::deadlock, lane,
                         "waits at barrier " + std::to_string(name) + " for " +
                             std::to_string(counted != 0 ? counted : alive) + " threads, some of which never come"},
                        *group.next);
}

}  // namespace cuvet::ptx::execute
