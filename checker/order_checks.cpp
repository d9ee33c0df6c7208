#include "checker/order_checks.hpp"

namespace cuvet {
namespace {

constexpr std::size_t most_uses = 32, most_kernels = 4096;
constexpr Bytes largest_polled_word = 8;

bool lies_on_host(const Side& side, const Memory& memory) {
  if (side.claim == Claim::array) return false;
  const Allocation* buffer = memory.find(side.address);
  return buffer != nullptr ? buffer->is_on_host() || buffer->kind == Allocation::Kind::managed
                           : side.claim != Claim::device;
}

bool is_pageable_side(const Side& side, const Memory& memory) {
  return lies_on_host(side, memory) && memory.find(side.address) == nullptr;
}

std::uint64_t identity_of(const Copy& copy) {
  std::uint64_t identity = mix(mix(mix(raw(copy.to.address), copy.width), copy.rows), copy.slices);
  return mix(mix(identity, copy.to.pitch), copy.from ? raw(copy.from->address) : 0);
}

std::uint64_t identity_of(const Launch& launch) {
  std::uint64_t identity = mix(raw(address_of(launch.kernel)), hash_of(launch.arguments));
  for (const Dim3& size : {launch.configuration.grid, launch.configuration.block})
    identity = mix(mix(mix(identity, size.x), size.y), size.z);
  return identity;
}

}  // namespace

Operation OrderChecks::begin(Operation::Kind kind, const Call& call, const Stream& stream, ThreadState& thread) {
  if (!flags_.may_link_later()) reports_.publish_held();
  thread.last_work = newest_ = state_.model.timeline.mark(stream);
  return {kind, call, stream, newest_, state_.model.memory.now()};
}

void OrderChecks::before(const Launch& launch, ThreadState& thread) {
  thread.last_work = PointId::none;
  if (launch.recorded) return;
  if (add(work_of(begin(Operation::Kind::launch, launch.call, launch.stream, thread), launch), thread))
    state_.model.timeline.stream_signals(launch.stream);
}

// To other streams the nodes are one piece of work, at one point.
void OrderChecks::before(const GraphLaunch& graph, ThreadState& thread) {
  Timeline& timeline = state_.model.timeline;
  const GraphContents& contents = state_.model.graphs.contents(graph.executable);
  for (const GraphEvent& node : contents.awaited_events) timeline.stream_waits_for(graph.stream, node.event);
  if (contents.waits_for_unknown) waits_for_unknown(graph.stream);
  // A launch waits for the last launch of the same executable, as it would for an event.
  timeline.stream_waits_for(graph.stream, graph.executable);

  Operation node = begin(Operation::Kind::launch, graph.call, graph.stream, thread);
  timeline.event_recorded(graph.executable, graph.stream);
  std::vector<NodeWork> nodes;
  for (const GraphKernel& kernel : contents.kernels) {
    if (!kernel.enabled) continue;
    node.recorded = kernel.recorded.stack;
    nodes.emplace_back(work_of(node, launch_of(kernel, graph))).node = kernel.node;
  }
  node.kind = Operation::Kind::copy;
  for (const GraphCopy& copy : contents.copies) {
    if (!copy.enabled) continue;
    node.recorded = copy.recorded.stack;
    Copy replayed = copy.copy;
    replayed.asynchronous = true;
    nodes.emplace_back(work_of(node, replayed)).node = copy.node;
  }
  bool signals = false;
  for (const NodeWork& work : nodes) signals |= add(work, thread);
  if (signals) timeline.stream_signals(graph.stream);

  if (std::exchange(contents.order_judged_at, contents.changes) != contents.changes &&
      !state_.is_ruined(graph.stream.context))
    thread.has_unordered_pairs |= add_unordered_nodes(contents, std::move(nodes), reports_);
}

void OrderChecks::before(const Copy& copy, ThreadState& thread) {
  thread.last_work = PointId::none;
  if (copy.recorded) return;
  Timeline& timeline = state_.model.timeline;
  const Memory& memory = state_.model.memory;
  // The driver orders such a copy with all the work of the contexts that own its memory.
  const auto is_foreign = [&](const Side& side) {
    const Allocation* buffer = lies_on_host(side, memory) ? nullptr : memory.find(side.address);
    return buffer != nullptr && buffer->kind != Allocation::Kind::symbol && buffer->owner != Handle::none &&
           buffer->owner != copy.stream.context;
  };
  if ((!copy.asynchronous || copy.stream.handle == Stream::legacy) &&
      (is_foreign(copy.to) || (copy.from && is_foreign(*copy.from))))
    return forget_everything();

  const bool is_staged =
      !copy.asynchronous && copy.from && is_pageable_side(*copy.from, memory) && !lies_on_host(copy.to, memory);
  // The call waits for its stream before it stages the bytes.
  if (is_staged) timeline.stream_signals(copy.stream);
  Operation operation = begin(Operation::Kind::copy, copy.call, copy.stream, thread);
  operation.is_staged = is_staged;
  if (add(work_of(std::move(operation), copy), thread)) timeline.stream_signals(copy.stream);
}

void OrderChecks::copied(const Copy& copy) {
  const Memory& memory = state_.model.memory;
  const bool from_pinned = copy.from && lies_on_host(*copy.from, memory) && !is_pageable_side(*copy.from, memory);
  const bool has_ended = copy.asynchronous ? is_pageable_side(copy.to, memory) && !copy.source_read_later
                                           : lies_on_host(copy.to, memory) || from_pinned;
  if (has_ended && !copy.recorded) state_.model.timeline.stream_signals(copy.stream);
}

void OrderChecks::refused(const ThreadState& thread) {
  if (thread.last_work == PointId::none) return;
  for (auto& [start, uses] : uses_)
    std::erase_if(uses, [&](const Use& use) { return use.operation->point == thread.last_work; });
}

void OrderChecks::allocated(const Allocation& buffer) {
  if (!buffer.name.empty()) return;
  uses_.erase(buffer.start);
  if (!buffer.is_from_pool() && buffer.kind != Allocation::Kind::graph) at_last_allocation_ = newest_;
}

void OrderChecks::allocated(const event::AllocatedInOrder& allocation, ThreadState& thread) {
  const Allocation* buffer = state_.model.memory.find(allocation.start);
  if (buffer == nullptr || !buffer->is_from_pool()) return;
  Operation operation = begin(Operation::Kind::allocation, allocation.call, allocation.stream, thread);
  uses_[buffer->start] = {{std::make_shared<Operation>(std::move(operation)), true}};
}

void OrderChecks::freeing(const event::Freeing& free, ThreadState& thread) {
  const Allocation* buffer = state_.model.memory.find(free.start);
  if (buffer == nullptr || buffer->start != free.start) return;
  // A plain free waits for the device.
  if (!free.stream) return forget_everything();
  const auto operation = std::make_shared<Operation>(begin(Operation::Kind::free, free.call, *free.stream, thread));
  add({Handle::none, operation, {{{buffer, true}}}}, thread);
  uses_.erase(free.start);
}

void OrderChecks::waits_for_unknown(const Stream& stream) {
  flags_.link(stream, newest_ = state_.model.timeline.mark(stream));
  reports_.withdraw_held();
}

Reach OrderChecks::reach_of(const Launch& launch) {
  const Memory& memory = state_.model.memory;
  const std::optional<Flow>& flow = state_.evidence.world.facts(*launch.kernel, launch.call.stack).flow;
  // A library's kernels may wait for each other, as NCCL's do.
  if (!flow || launch.arguments.size() != launch.kernel->parameter_bytes())
    return {.writes_unknown = true, .polls_unknown = true};

  if (pointers_.size() == most_kernels) pointers_.clear();
  const auto [known, is_new] = pointers_.try_emplace(launch.kernel);
  if (is_new) known->second = {launch.kernel->shared_from_this(), pointer_arguments(*flow, *launch.kernel)};

  Reach reach{.writes_unknown = flow->writes_anywhere, .polls_outside = flow->polls_anywhere};
  for (const PointerArgument& argument : known->second.arguments) {
    const Allocation* buffer = target_of(argument, launch, memory);
    if (buffer == nullptr) {
      // A variable that the program has not looked up has no known address.
      reach.writes_unknown |= argument.written && !argument.symbol.empty();
      reach.polls_unknown |= argument.polled;
      continue;
    }
    reach.add({buffer, argument.written, argument.polled});
    if (!argument.followed || buffer->contents == nullptr) continue;
    for (const auto& [offset, upload] : buffer->contents->uploads) {
      for (const auto& [place, pointer] : upload.pointers) {
        if (const Allocation* inner = memory.find(pointer)) reach.add({inner, flow->writes_anywhere});
      }
    }
  }
  return reach;
}

NodeWork OrderChecks::work_of(Operation operation, const Launch& launch) {
  Reach reach = reach_of(launch);
  operation.kernel = launch.kernel->shared_from_this();
  operation.configuration = launch.configuration;
  if (!reach.buffers.empty()) {
    operation.arguments.assign(launch.arguments.begin(), launch.arguments.end());
    operation.identity = identity_of(launch);
  }
  return {Handle::none, std::make_shared<Operation>(std::move(operation)), std::move(reach)};
}

NodeWork OrderChecks::work_of(Operation operation, const Copy& copy) {
  Reach reach;
  for (const Side* side : {&copy.to, copy.from ? &*copy.from : nullptr}) {
    if (side == nullptr || side->claim == Claim::array || copy.extent(*side) == 0) continue;
    if (const Allocation* buffer = state_.model.memory.find(side->address)) reach.add({buffer, side == &copy.to});
  }
  operation.copy = copy;
  operation.identity = identity_of(copy);
  return {Handle::none, std::make_shared<Operation>(std::move(operation)), std::move(reach)};
}

// The host, or another process, may poll a flag that a kernel sets or a word that a copy brings.
bool OrderChecks::may_signal(const NodeWork& work) const {
  const Operation& operation = *work.operation;
  if (const Copy& copy = operation.copy; operation.is(Operation::Kind::copy))
    return copy.from && lies_on_host(copy.to, state_.model.memory) && copy.extent(copy.to) <= largest_polled_word;
  if (!operation.is(Operation::Kind::launch) || !operation.kernel->facts->flow) return false;
  const Flow& flow = *operation.kernel->facts->flow;
  const bool publishes = flow.publishes;
  return (publishes && flow.writes_anywhere) ||
         std::ranges::any_of(work.reach.buffers, [publishes](const Reach::Buffer& b) {
           return b.written && (b.buffer->is_on_host() || (publishes && is_shared_outside(*b.buffer)));
         });
}

bool OrderChecks::add(const NodeWork& work, ThreadState& thread) {
  const Shared& operation = work.operation;
  const Reach& reach = work.reach;
  if (flags_.add(operation->stream, operation->point, reach)) reports_.withdraw_held();
  for (const Reach::Buffer& reached : reach.buffers) {
    std::vector<Use>& uses = uses_[reached.buffer->start];
    std::erase_if(uses, [&](const Use& use) {
      const Operation& old = *use.operation;
      if (use.may_race_with(*operation, reached) && state_.model.timeline.may_have_lost(old.point))
        reports_.cannot_judge(OrderReports::Doubt::many_uses);
      return !may_be_running(old) ||
             (!use.is_summary && old.stream == operation->stream && old.identity == operation->identity);
    });
    compare(operation, reached, thread);
    if (uses.size() >= most_uses) drop_one(uses, operation->stream);
    uses.push_back({operation, reached.written});
  }
  return may_signal(work);
}

void OrderChecks::drop_one(std::vector<Use>& uses, const Stream& busy) {
  const auto first = [&uses](const Stream& stream, bool is_summary) {
    return std::ranges::find_if(
        uses, [&](const Use& use) { return use.is_summary == is_summary && use.operation->stream == stream; });
  };
  // A busy stream must not push out the last use of a quiet one.
  auto dropped = first(busy, false);
  if (dropped == uses.end()) dropped = std::ranges::find(uses, false, &Use::is_summary);
  if (dropped == uses.end()) return;
  const auto summary = first(dropped->operation->stream, true);
  dropped->is_summary = true;
  if (summary == uses.end()) return;
  dropped->writes |= summary->writes;
  uses.erase(summary);
}

bool OrderChecks::may_be_running(const Operation& operation) const {
  // CUDA's guide lists an allocation among the calls that keep two streams' work apart. Programs count on that for
  // the blocking copies and memsets that set their buffers up.
  const bool is_set_up = operation.is(Operation::Kind::copy) && !operation.copy.asynchronous;
  return state_.model.timeline.may_be_running(operation.point) &&
         !(is_set_up && operation.point <= at_last_allocation_);
}

void OrderChecks::compare(const Shared& operation, const Reach::Buffer& reached, ThreadState& thread) {
  const Timeline& timeline = state_.model.timeline;
  std::vector<const Use*> others;
  std::vector<PointId> points;
  for (const Use& use : uses_[reached.buffer->start]) {
    const Operation& other = *use.operation;
    if (!use.may_race_with(*operation, reached)) continue;
    // A process that launches nothing measures bandwidth, and does not care what its copies carry.
    if (other.is(Operation::Kind::copy) && operation->is(Operation::Kind::copy) && timeline.now() == 0) continue;
    others.push_back(&use);
    points.push_back(other.point);
  }
  if (others.empty() || state_.is_ruined(operation->stream.context)) return;
  const std::optional<std::set<PointId>> unordered = timeline.not_before(points, operation->point);
  if (!unordered) return reports_.cannot_judge(OrderReports::Doubt::many_waits);
  // The newest is the likeliest to have made the bytes.
  std::reverse(others.begin(), others.end());
  for (const Use* other : others) {
    if (!unordered->contains(other->operation->point)) continue;
    if (flags_.may_order(other->operation->point)) {
      reports_.cannot_judge(OrderReports::Doubt::flags);
    } else if (other->is_summary) {
      reports_.cannot_judge(OrderReports::Doubt::many_uses);
    } else if (reports_.add_pair(other->operation, operation, *reached.buffer)) {
      thread.has_unordered_pairs = true;
    }
  }
}

}  // namespace cuvet
