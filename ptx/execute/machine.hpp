// The state of a running launch: host threads, the blocks that each runs, and their warps.
#pragma once

#include <cstdlib>
#include <cstring>

#include "ptx/execute/image.hpp"

namespace cuvet::ptx::execute {

// Thrown by an operation, to end the launch.
struct Fault {
  Status status = Status::trap;
  unsigned lane = 0;
  std::string message;
  std::optional<u64> address = std::nullopt;
  std::string assertion = {};  // what a failed assert prints
};

// Addresses [address, address + size) of one space. Each lane has its own bytes if `lane_stride` is not 0.
struct Region {
  u64 address = 0;
  u64 size = 0;
  std::byte* bytes = nullptr;
  u64 lane_stride = 0;
  bool writable = false;

  [[nodiscard]] bool holds(u64 at) const { return at - address < size; }
};

// Zeroed host memory, aligned for any vector. Pages that are never touched cost nothing.
class Storage {
 public:
  explicit Storage(std::size_t size);
  [[nodiscard]] std::byte* data() const { return aligned_; }

 private:
  std::unique_ptr<void, void (*)(void*)> allocation_;
  std::byte* aligned_;
};

// Fills fresh shared or local memory with what is a NaN as a float or a double, and faults as a pointer.
inline void poison(std::byte* bytes, std::size_t size) {
  constexpr u32 word = 0xfffadea0;
  constexpr std::array<u32, 4> pattern = {word, word, word, word};
  std::size_t at = 0;
  for (; at + sizeof pattern <= size; at += sizeof pattern) std::memcpy(bytes + at, pattern.data(), sizeof pattern);
  if (at < size) std::memcpy(bytes + at, pattern.data(), size - at);
}

// What all the blocks of a launch share.
struct Grid {
  Grid(const Kernel& kernel, const Launch& launch, Device& device);

  const Image& image;
  const Launch& launch;
  Device& device;
  u64 id;
  u32 threads_per_block;
  u32 shared_used;   // the end of dynamic shared memory
  u32 shared_limit;  // where accesses start to fault
  u32 stack_limit;   // bytes of one thread's stack
  u32 parameter_bytes;
  Storage parameters;
  Storage workspace;
};

// The global memory that one host thread has looked up.
class MappingCache {
 public:
  explicit MappingCache(Device& device) : device_(device) {}

  // An empty region if nothing is mapped there. `hint` tells one operation from its neighbours.
  const Region& find(u64 address, u32 hint) {
    Region& recent = recent_[hint % recent_.size()];
    if (!recent.holds(address)) recent = look_up(address);
    return recent;
  }

 private:
  Region look_up(u64 address);

  Device& device_;
  std::array<Region, 64> recent_;
  std::map<u64, Mapping> known_;  // by their last addresses
  std::vector<Mapping> replaced_;
};

class ThreadBlock;

// Lanes that are at one place in the code, and run together.
struct Group {
  enum class State : u8 {
    ready,
    deferred,  // it polls, so the warp's other groups go first
    at_barrier,
    at_warp_function,
  };

  const Op* next = nullptr;  // or the operation that it waits at
  Lanes lanes = 0;
  u32 depth = 0;  // of calls
  State state = State::ready;
  u64 last_poll = 0;  // a hash of what it polled in its last turn of a loop
};

class Warp {
 public:
  Warp(ThreadBlock& block, unsigned index, std::byte* registers, std::byte* stacks);

  template <class T>
  [[nodiscard]] T* row(Ref ref) const {
    return reinterpret_cast<T*>(banks_[static_cast<unsigned>(ref.bank)] + ref.offset);
  }
  [[nodiscard]] Lanes& predicate(Ref ref) const { return *row<Lanes>(ref); }
  // One lane's value, extended as the operand's type says.
  [[nodiscard]] u64 get(Ref ref, unsigned lane) const {
    if (ref.width == Width::wide) return row<u64>(ref)[lane];
    if (ref.width == Width::predicate) return predicate(ref) >> lane & 1;
    return extend(row<u32>(ref)[lane], ref.bits, ref.is_signed);
  }
  void set(Ref ref, unsigned lane, u64 value) const {
    if (ref.width == Width::wide) {
      row<u64>(ref)[lane] = value;
    } else if (ref.width == Width::narrow) {
      row<u32>(ref)[lane] = static_cast<u32>(value);
    } else {
      set_predicate(ref, lane_bit(lane), value != 0 ? all_lanes : 0);
    }
  }
  void set_predicate(Ref ref, Lanes lanes, Lanes values) const {
    predicate(ref) = (predicate(ref) & ~lanes) | (values & lanes);
  }
  // The host's bytes for a local address that is within the stack.
  [[nodiscard]] std::byte* stack(unsigned lane, u64 address) const {
    return local.bytes + lane * local.lane_stride + (address - stack_bottom);
  }
  [[nodiscard]] std::byte* frame(unsigned lane, u32 offset) const {
    return stack(lane, row<u64>(frame_pointer)[lane] + offset);
  }

  void start();
  // Runs until every lane has ended, waits or polls, or for one time slice. False if no lane could run.
  bool run();
  // Lets the lanes that wait at a block barrier go on.
  void leave_barrier();
  // Reserves `size` bytes of a lane's stack, and gives their local address. `alignment` is a power of two.
  u64 push(unsigned lane, u64 size, u64 alignment);

  // `depth` is that of the calls around `op`, if the lane has made further ones since.
  [[nodiscard]] Outcome outcome(const Fault& fault, const Op& op, std::size_t depth = ~std::size_t{0}) const;
  // The outermost loop that it has gone round since this was last asked.
  std::optional<Outcome> take_loop();
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
  [[nodiscard]] const Op& current() const { return *current_; }

  ThreadBlock& block;
  const unsigned index;
  Region local;
  Lanes live = 0;
  u64 poll = 0;  // a hash of what was polled since the last backward branch, or 0
  // For a warp function: the lanes that take part, and the value that each brought.
  // What the others would give is undefined on a GPU. It is 0 here.
  Lanes members = 0;
  std::array<u64, warp_size> brought = {};
  std::array<std::array<u32, warp_size>, 3> thread_index = {};
  std::array<u64, warp_size> stack_top = {};

 private:
  struct Return {
    const Op* call;
    const Routine* callee;
    u64 frame, stack_top;
  };
  // What a lane needs to return. It is out of the kernel's reach, so no overrun can send the host astray.
  struct CallStack {
    std::vector<Return> returns;
    std::vector<u64> saved_registers;
  };

  // A backward branch. Of one function's, the last closes the outermost loop.
  struct Loop {
    const Op* branch = nullptr;
    u32 depth = ~u32{0};
    Lanes lanes = 0;
    bool polls = false;
  };

  void add(Group group);
  std::optional<Group> take_next();
  void run(Group group);
  bool keeps_turn(Group& group);
  void branch_by_index(const Group& group, const Op& op);
  void exit(Lanes lanes);

  bool try_warp_function(const Op& op, Lanes lanes);
  void bring(const Op& op, Lanes lanes);
  void settle_warp_functions();
  void settle_barrier();

  void enter(const Routine& routine, unsigned lane);
  void call(const Group& group, const Op& op);
  void ret(const Group& group);

  const Image& image_;
  std::array<std::byte*, 2> banks_;
  std::vector<Group> groups_;
  const Op* current_ = nullptr;
  s64 slice_ = 0;     // instructions left in this turn
  u32 patience_ = 0;  // what a group may still spend in loops before the warp's other groups get a turn
  bool has_arrived_ = false;
  Loop loop_;
  std::vector<CallStack> call_stacks_;
};

class ThreadBlock {
 public:
  enum class Progress : u8 { running, waiting, finished, failed };

  struct Barrier {
    u32 expected_threads = 0;  // 0 for all that have not exited
    u32 arrived_warps = 0;
    u32 waiting_warps = 0;  // a bit for each
    u32 votes = 0, votes_for = 0;
  };

  ThreadBlock(const Grid& grid, MappingCache& mappings);
  ThreadBlock(const ThreadBlock&) = delete;
  ThreadBlock& operator=(const ThreadBlock&) = delete;

  void start(u64 block_number);
  // Gives each warp one turn.
  Progress run_round();
  // As the first of its warps that has gone round one gives it.
  std::optional<Outcome> take_loop();
  // Completes a barrier, or each barrier, if it has all its threads.
  void settle_barrier(Barrier& barrier);
  void settle_barriers();

  const Grid& grid;
  MappingCache& mappings;
  u64 number = 0;
  Dim3 index;
  Region shared;
  std::array<Barrier, 16> barriers;
  Barrier completed;  // the barrier that warps are leaving
  u32 live_warps = 0;
  // What a small overrun of a thread's stack reads and writes.
  alignas(32) std::array<std::byte, 32> beyond_stack = {};

  std::vector<double> matrices;  // room for the operands of a matrix product

  // Kept by the warps.
  u64 warp_instructions = 0, thread_instructions = 0;
  bool advanced = false;  // a lane has ended, computed for long, or polled something new
  bool spun = false;      // a lane has polled the same again

  Outcome failure;
  std::string assertion;

 private:
  [[nodiscard]] Outcome deadlock() const;

  Storage registers_, stacks_, shared_;
  std::vector<Warp> warps_;
  unsigned waiting_rounds_ = 0;  // for how many more rounds it counts as waiting
};

}  // namespace cuvet::ptx::execute
