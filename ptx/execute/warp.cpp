// Which lanes of a warp run next. Each has its own program counter. The group that is deepest in calls and earliest
// in the code goes first, and the code is laid out so that this makes lanes meet again as soon as they can.
#include <algorithm>
#include <utility>

#include "ptx/execute/machine.hpp"

namespace cuvet::ptx::execute {
namespace {

constexpr s64 time_slice = 4096;
// A group that loops lets the other lanes of its warp run after this many turns that poll, or 256 time slices.
// It does not do so sooner, because code with no __syncwarp counts on them to wait.
constexpr u32 full_patience = 4096;
constexpr u32 patience_per_slice = 16;

}  // namespace

Warp::Warp(ThreadBlock& owner, unsigned number, std::byte* registers, std::byte* stacks)
    : block(owner),
      index(number),
      local{stack_bottom, owner.grid.stack_limit, stacks, owner.grid.stack_limit, true},
      image_(owner.grid.image),
      banks_{registers, reinterpret_cast<std::byte*>(const_cast<Image::Line*>(image_.constants.data()))},
      call_stacks_(image_.calls.empty() ? 0 : warp_size) {
  const Dim3& shape = block.grid.launch.block;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const u32 thread = index * warp_size + lane;
    thread_index[0][lane] = thread % shape.x;
    thread_index[1][lane] = thread / shape.x % shape.y;
    thread_index[2][lane] = thread / shape.x / shape.y;
  }
}

void Warp::start() {
  live = static_cast<Lanes>(low_bits(std::min(warp_size, block.grid.threads_per_block - index * warp_size)));
  groups_.assign(1, {image_.ops.data(), live});
  poll = 0;
  loop_ = {};
  patience_ = full_patience;
  has_arrived_ = false;
  stack_top.fill(stack_bottom);
  if (local.size == 0) return;
  for (CallStack& stack : call_stacks_) {
    stack.returns.clear();
    stack.saved_registers.clear();
  }
  for (const unsigned lane : Each{live}) enter(image_.routines.front(), lane);
}

void Warp::add(Group group) {
  if (group.lanes == 0) return;
  const auto runs = [](const Group& one) { return one.state <= Group::State::deferred; };
  for (Group& other : groups_) {
    if (other.next != group.next || other.depth != group.depth) continue;
    if (other.state != group.state && !(runs(other) && runs(group))) continue;
    other.lanes |= group.lanes;
    other.state = std::min(other.state, group.state);
    return;
  }
  groups_.push_back(group);
}

std::optional<Group> Warp::take_next() {
  Group* best = nullptr;
  for (Group& group : groups_) {
    if (group.state != Group::State::ready) continue;
    if (best == nullptr || group.depth > best->depth || (group.depth == best->depth && group.next < best->next)) {
      best = &group;
    }
  }
  if (best == nullptr) return std::nullopt;
  const Group taken = std::exchange(*best, groups_.back());
  groups_.pop_back();
  return taken;
}

bool Warp::run() {
  slice_ = time_slice;
  bool ran = false;
  while (slice_ > 0) {
    const std::optional<Group> group = take_next();
    if (!group) break;
    run(*group);
    ran = true;
  }
  block.warp_instructions += static_cast<u64>(time_slice - slice_);
  if (slice_ <= 0) {
    block.advanced = true;
    patience_ -= std::min(patience_, patience_per_slice);
  }
  if (std::ranges::find(groups_, Group::State::ready, &Group::state) != groups_.end()) return true;
  for (Group& group : groups_) {
    if (group.state == Group::State::deferred) group.state = Group::State::ready;
  }
  return ran;
}

// Called at a backward branch. A group that polled the same values as in its last turn is waiting for somebody.
bool Warp::keeps_turn(Group& group) {
  bool spins = false;
  if (poll != 0) {
    spins = poll == group.last_poll;
    (spins ? block.spun : block.advanced) = true;
    group.last_poll = std::exchange(poll, 0);
    patience_ -= std::min(patience_, 1U);
  }
  if (group.depth < loop_.depth || (group.depth == loop_.depth && current_ >= loop_.branch))
    loop_ = {current_, group.depth, group.lanes, spins};
  if (!spins && patience_ > 0) return slice_ > 0;
  patience_ = full_patience;
  group.state = Group::State::deferred;
  return false;
}

// Runs one group until its lanes part, meet others, wait or end.
void Warp::run(Group group) {
  const Op* meeting = nullptr;
  for (const Group& other : groups_) {
    if (other.state != Group::State::ready || other.depth != group.depth) continue;
    if (meeting == nullptr || other.next < meeting) meeting = other.next;
  }
  const Op* const ops = image_.ops.data();
  const Lanes lanes = group.lanes;
  const unsigned threads = count_of(lanes);
  const auto enabled = [&](const Op& op) { return op.guard ? lanes & (predicate(op.guard) ^ op.guard_flip) : lanes; };
  const auto count = [&](const Op* end) {
    const u32 instructions = end->ordinal - group.next->ordinal;
    slice_ -= std::max(instructions, 1U);
    block.thread_instructions += u64{instructions} * threads;
    group.next = end;
  };

  for (;;) {
    const Op* op = group.next;
    for (; op->flow == Flow::next && op != meeting; ++op) {
      current_ = op;
      if (const Lanes active = enabled(*op); active != 0) op->run(*this, *op, active);
    }
    if (op == meeting) {
      count(op);
      return add(group);
    }
    current_ = op;
    count(op + 1);
    Group taken = group;
    taken.lanes = enabled(*op);
    if (taken.lanes == 0) continue;
    if (op->flow == Flow::warp_function && try_warp_function(*op, taken.lanes)) continue;
    group.lanes &= ~taken.lanes;

    if (op->flow == Flow::branch) {
      taken.next = ops + op->target;
      const bool goes_on = taken.next > op || keeps_turn(taken);
      if (goes_on && group.lanes == 0 && (meeting == nullptr || taken.next < meeting)) {
        group = taken;
        continue;
      }
    }
    add(group);
    switch (op->flow) {
      case Flow::indexed_branch: return branch_by_index(taken, *op);
      case Flow::call: return call(taken, *op);
      case Flow::ret: return ret(taken);
      case Flow::exit: return exit(taken.lanes);
      case Flow::barrier:
      case Flow::arrive:
        add({op, taken.lanes, taken.depth, Group::State::at_barrier, taken.last_poll});
        return settle_barrier();
      case Flow::warp_function:
        add({op, taken.lanes, taken.depth, Group::State::at_warp_function, taken.last_poll});
        return settle_warp_functions();
      default: return add(taken);
    }
  }
}

void Warp::branch_by_index(const Group& group, const Op& op) {
  const std::vector<u32>& table = image_.branch_tables[op.target];
  for (const unsigned lane : Each{group.lanes}) {
    const u64 choice = get(op.in[0], lane);
    if (choice >= table.size()) {
      throw Fault{Status::invalid_program_counter, lane, "branches by an index that is past the end of its table"};
    }
    add({&image_.ops[table[choice]], lane_bit(lane), group.depth, Group::State::ready, group.last_poll});
  }
}

// Nothing waits for a thread that has exited.
void Warp::exit(Lanes lanes) {
  live &= ~lanes;
  block.advanced = true;
  if (live == 0) {
    --block.live_warps;
    return block.settle_barriers();
  }
  settle_warp_functions();
  settle_barrier();
}

void Warp::bring(const Op& op, Lanes lanes) {
  if (op.in.size() < 2) return;
  const Ref value = op.in[1];
  if (lanes == all_lanes && value.bits == 32 && !value.is_signed) {
    std::copy_n(row<u32>(value), warp_size, brought.begin());
  } else {
    for (const unsigned lane : Each{lanes}) brought[lane] = get(value, lane);
  }
}

// The usual case: all the lanes that the masks name are here.
bool Warp::try_warp_function(const Op& op, Lanes lanes) {
  if (lanes != live) {
    const u32* masks = row<u32>(op.in[0]);
    for (const unsigned lane : Each{lanes}) {
      if ((masks[lane] & live & ~lanes) != 0) return false;
    }
  }
  members = lanes;
  if (lanes != all_lanes) brought = {};
  bring(op, lanes);
  op.run(*this, op, lanes);
  return true;
}

// From sm_70 on, lanes also meet at different instructions of one kind, if they give the same mask.
void Warp::settle_warp_functions() {
  std::array<const Op*, warp_size> at = {};
  Lanes waiting = 0;
  for (const Group& group : groups_) {
    if (group.state != Group::State::at_warp_function) continue;
    waiting |= group.lanes;
    for (const unsigned lane : Each{group.lanes}) at[lane] = group.next;
  }
  const auto mask_of = [&](unsigned lane) { return row<u32>(at[lane]->in[0])[lane]; };
  Lanes released = 0;
  for (const unsigned lane : Each{waiting}) {
    const Lanes needed = mask_of(lane) & live;
    if ((needed & ~waiting) != 0) continue;
    bool complete = true;
    for (const unsigned other : Each{needed}) {
      complete &= at[other] == at[lane] ||
                  (mask_of(other) == mask_of(lane) && at[other]->instruction->opcode == at[lane]->instruction->opcode);
    }
    if (complete) released |= lane_bit(lane);
  }
  if (released == 0) return;

  members = released;
  brought = {};
  const std::vector<Group> before = std::exchange(groups_, {});
  for (const Group& group : before) bring(*group.next, group.lanes & released);
  for (const Group& group : before) {
    add({group.next, group.lanes & ~released, group.depth, group.state, group.last_poll});
    const Lanes going = group.lanes & released;
    if (going == 0) continue;
    current_ = group.next;
    group.next->run(*this, *group.next, going);
    add({group.next + 1, going, group.depth, Group::State::ready, group.last_poll});
  }
}

// A warp arrives at a barrier when all its lanes have, at whichever instructions.
void Warp::settle_barrier() {
  if (has_arrived_ || groups_.empty()) return;
  const auto operand = [&](const Group& group, unsigned at) {
    return static_cast<u32>(get(group.next->in[at], first_lane(group.lanes)));
  };
  const Group& first = groups_.front();
  for (const Group& group : groups_) {
    if (group.state != Group::State::at_barrier || operand(group, 0) != operand(first, 0)) return;
  }
  const u32 number = operand(first, 0), threads = operand(first, 1);
  if (number >= block.barriers.size() || threads % warp_size != 0) {
    current_ = first.next;
    throw Fault{Status::illegal_instruction, first_lane(first.lanes),
                "uses barrier " + std::to_string(number) + " for " + std::to_string(threads) +
                    " threads: barriers are numbered 0 to 15, and count whole warps"};
  }
  ThreadBlock::Barrier& barrier = block.barriers[number];
  barrier.expected_threads = threads;
  ++barrier.arrived_warps;
  for (const Group& group : groups_) {
    if (group.next->in.size() < 3) continue;
    barrier.votes += count_of(group.lanes);
    barrier.votes_for += count_of(group.lanes & predicate(group.next->in[2]));
  }
  if (first.next->flow == Flow::arrive) {
    leave_barrier();
  } else {
    barrier.waiting_warps |= 1U << index;
    has_arrived_ = true;
  }
  block.settle_barrier(barrier);
}

void Warp::leave_barrier() {
  has_arrived_ = false;
  patience_ = full_patience;
  for (Group& group : groups_) {
    if (group.next->run != nullptr) group.next->run(*this, *group.next, group.lanes);
    ++group.next;
    group.state = Group::State::ready;
  }
}

std::optional<Outcome> Warp::take_loop() {
  const Loop loop = std::exchange(loop_, {});
  if ((loop.lanes & live) == 0) return std::nullopt;
  Outcome place = outcome({Status::cancelled, first_lane(loop.lanes & live), {}}, *loop.branch, loop.depth);
  place.polls = loop.polls;
  return place;
}

Outcome Warp::outcome(const Fault& fault, const Op& op, std::size_t depth) const {
  Outcome outcome;
  outcome.status = fault.status;
  outcome.message = fault.message;
  outcome.address = fault.address;
  outcome.block = block.index;
  outcome.thread = {thread_index[0][fault.lane], thread_index[1][fault.lane], thread_index[2][fault.lane]};
  const auto add_frames = [&](const Op& at) {
    std::vector<ptx::SourceFrame> frames;
    if (at.instruction != nullptr) frames = source_frames(*at.function, *at.instruction);
    if (frames.empty()) frames.push_back({at.function->name, {}});
    for (const ptx::SourceFrame& frame : frames) {
      outcome.stack.push_back({std::string(frame.function), std::string(frame.file), frame.line});
    }
  };
  add_frames(op);
  if (call_stacks_.empty()) return outcome;
  constexpr std::size_t most_frames = 64;
  const std::vector<Return>& all = call_stacks_[fault.lane].returns;
  const std::span returns = std::span(all).first(std::min(all.size(), depth));
  for (auto at = returns.rbegin(); at != returns.rend() && outcome.stack.size() < most_frames; ++at) {
    add_frames(*at->call);
  }
  // With -G, assert and printf go through functions of the toolkit that have no source.
  const auto own = std::ranges::find_if(outcome.stack, [](const SourceFrame& frame) { return !frame.file.empty(); });
  if (own != outcome.stack.end()) outcome.stack.erase(outcome.stack.begin(), own);
  return outcome;
}

}  // namespace cuvet::ptx::execute
