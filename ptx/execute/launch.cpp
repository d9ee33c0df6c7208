// Runs a launch's blocks on the host's cores. Blocks start in ascending order. A host thread runs one at a time, and
// takes on more only while those that it has are waiting, up to as many as a GPU would hold.
#include <sched.h>

#include <algorithm>
#include <cfenv>
#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

#include "ptx/execute/machine.hpp"

namespace cuvet::ptx::execute {
namespace {

// Starting a thread costs about as much as this many warp instructions.
constexpr u64 work_before_threads = 20'000;
// Work with no block finished after which a host thread takes on more blocks, in case its own wait in a way that
// does not look like polling. It doubles each time.
constexpr u64 work_before_more_blocks = u64{1} << 22;
// Rounds in which all of a host thread's blocks wait, before it takes on more.
constexpr unsigned rounds_before_more_blocks = 4;
// Warp instructions spent on polling before the launch counts as waiting for the world outside, and between naps.
constexpr u64 polling_before_waiting = 200'000;
constexpr u64 polling_between_naps = 10'000;
// Work between updates of the counters that all host threads share.
constexpr u64 work_between_reports = 20'000;
// Work with no block finished between two looks at where the lowest block loops.
constexpr u64 work_between_loop_reports = u64{1} << 20;

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<unsigned>(CPU_COUNT(&cores)) : 1;
}

// The program may have chosen another rounding mode, flushing to zero, or traps.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_ = {};
};

// What the host threads of a launch share.
class Scheduler {
 public:
  explicit Scheduler(const Grid& grid);

  Outcome run();

 private:
  friend class Worker;
  static constexpr u64 no_block = ~u64{0};

  void work(bool is_first);
  void start_threads();
  std::optional<u64> claim_block(bool has_none);
  void fail(u64 block, Outcome outcome, std::string assertion);
  void note_waiting(u64 epoch, bool is_new);

  const Grid& grid_;
  Control own_control_;
  Control& control_;
  const u64 blocks_;
  u64 most_resident_;
  std::vector<std::thread> threads_;

  std::atomic<u64> epoch_ = 0;  // counts rounds that got somewhere
  // Blocks below the lowest that has failed go on, so that the outcome does not depend on the host's timing.
  std::atomic<u64> failed_block_ = no_block;
  std::atomic<u64> finished_ = 0;
  alignas(64) std::atomic<u64> next_block_ = 0;  // written for each block, so in a cache line of its own

  alignas(64) std::mutex mutex_;
  Outcome outcome_;
  std::string assertion_;
  unsigned workers_ = 1, waiting_workers_ = 0;
  u64 waiting_epoch_ = 0;
  bool told_waiting_ = false;
};

// One host thread's part of a launch.
class Worker {
 public:
  explicit Worker(Scheduler& scheduler) : scheduler_(scheduler), mappings_(scheduler.grid_.device) {}

  void run(bool may_start_threads);

 private:
  bool start_blocks();
  bool run_round();
  void wait(u64 work);
  void report();
  void report_loop();

  Scheduler& scheduler_;
  MappingCache mappings_;
  std::vector<std::unique_ptr<ThreadBlock>> resident_, spare_;
  u64 work_ = 0;  // warp instructions so far
  u64 work_at_last_finish_ = 0, work_limit_ = work_before_more_blocks;
  u64 work_at_loop_report_ = 0;
  bool has_forgotten_old_loops_ = false;

  // Since the last report.
  u64 work_at_report_ = 0, blocks_finished_ = 0, thread_instructions_ = 0;

  // Since the launch last got anywhere.
  struct Idleness {
    u64 epoch = 0;
    unsigned rounds = 0;
    u64 work = 0, work_at_nap = 0;
    bool noted = false;
  } idle_;
};

// Doubles the resident blocks. False if none could start.
bool Worker::start_blocks() {
  const std::size_t before = resident_.size();
  while (resident_.size() < std::max<std::size_t>(2 * before, 1)) {
    const std::optional<u64> number = scheduler_.claim_block(resident_.empty());
    if (!number) break;
    if (spare_.empty()) spare_.push_back(std::make_unique<ThreadBlock>(scheduler_.grid_, mappings_));
    resident_.push_back(std::move(spare_.back()));
    spare_.pop_back();
    resident_.back()->start(*number);
  }
  return resident_.size() > before;
}

// False if every block only waited.
bool Worker::run_round() {
  using Progress = ThreadBlock::Progress;
  bool advanced = false;
  for (std::unique_ptr<ThreadBlock>& block : resident_) {
    if (scheduler_.control_.cancel) break;
    if (block->number > scheduler_.failed_block_) {
      block = nullptr;
      continue;
    }
    const Progress progress = block->run_round();
    advanced |= progress != Progress::waiting;
    work_ += std::exchange(block->warp_instructions, 0);
    thread_instructions_ += std::exchange(block->thread_instructions, 0);
    if (progress == Progress::failed) {
      scheduler_.fail(block->number, std::move(block->failure), std::move(block->assertion));
      block = nullptr;
    } else if (progress == Progress::finished) {
      ++blocks_finished_;
      work_at_last_finish_ = work_at_loop_report_ = work_;
      has_forgotten_old_loops_ = false;
      spare_.push_back(std::move(block));
    }
  }
  std::erase(resident_, nullptr);
  if (!advanced || work_ - work_at_report_ > work_between_reports) report();
  return advanced;
}

void Worker::report() {
  work_at_report_ = work_;
  scheduler_.finished_ += blocks_finished_;
  scheduler_.control_.blocks_finished += std::exchange(blocks_finished_, 0);
  scheduler_.control_.thread_instructions += std::exchange(thread_instructions_, 0);
}

// The first look only forgets the loops that the block went through on its way.
void Worker::report_loop() {
  work_at_loop_report_ = work_;
  if (resident_.empty() || !scheduler_.control_.on_looping) return;
  std::optional<Outcome> loop = resident_.front()->take_loop();
  if (!std::exchange(has_forgotten_old_loops_, true) || !loop) return;
  report();
  scheduler_.control_.on_looping(std::move(*loop));
}

// A loop that computes while it watches a flag looks like waiting too, so naps take only a part of the time.
void Worker::wait(u64 work) {
  if (const u64 epoch = scheduler_.epoch_; epoch != idle_.epoch) idle_ = {epoch};
  idle_.work += work;
  if (++idle_.rounds < rounds_before_more_blocks) return std::this_thread::yield();
  if (start_blocks() || idle_.work < polling_before_waiting) return;
  // What these blocks wait for may have been the work of one that failed.
  if (scheduler_.failed_block_ != Scheduler::no_block) return resident_.clear();
  scheduler_.note_waiting(idle_.epoch, !std::exchange(idle_.noted, true));
  if (idle_.work - idle_.work_at_nap < polling_between_naps) return;
  idle_.work_at_nap = idle_.work;
  std::this_thread::sleep_for(std::chrono::microseconds(100));
}

void Worker::run(bool may_start_threads) {
  const DefaultFloatingPoint environment;
  while (!scheduler_.control_.cancel && (!resident_.empty() || start_blocks())) {
    const u64 before = work_;
    if (!run_round()) {
      wait(work_ - before);
    } else if (scheduler_.grid_.image.polls) {
      ++scheduler_.epoch_;
    }
    if (work_ - work_at_loop_report_ > work_between_loop_reports) report_loop();
    if (may_start_threads && work_ > work_before_threads) {
      may_start_threads = false;
      scheduler_.start_threads();
    }
    if (work_ - work_at_last_finish_ > work_limit_) {
      if (scheduler_.failed_block_ != Scheduler::no_block && work_limit_ > 8 * work_before_more_blocks) break;
      work_limit_ *= 2;
      start_blocks();
    }
  }
  report();
}

Scheduler::Scheduler(const Grid& grid)
    : grid_(grid),
      control_(grid.launch.control != nullptr ? *grid.launch.control : own_control_),
      blocks_(grid.launch.grid.volume()) {
  const u64 per_multiprocessor = std::min<u64>(32, 2048 / round_up(grid.threads_per_block, warp_size));
  most_resident_ = grid.launch.cooperative ? blocks_ : per_multiprocessor * grid.launch.multiprocessors;
}

std::optional<u64> Scheduler::claim_block(bool has_none) {
  if (failed_block_ != no_block || next_block_ >= blocks_) return std::nullopt;
  if (const u64 finished = finished_; !has_none && next_block_ - finished >= most_resident_) return std::nullopt;
  const u64 number = next_block_++;
  return number < blocks_ ? std::optional(number) : std::nullopt;
}

void Scheduler::fail(u64 block, Outcome outcome, std::string assertion) {
  const std::lock_guard lock(mutex_);
  if (block >= failed_block_) return;
  failed_block_ = block;
  outcome_ = std::move(outcome);
  assertion_ = std::move(assertion);
}

void Scheduler::note_waiting(u64 epoch, bool is_new) {
  {
    const std::lock_guard lock(mutex_);
    if (epoch != epoch_ || told_waiting_) return;
    if (std::exchange(waiting_epoch_, epoch) != epoch) waiting_workers_ = 0;
    if (is_new) ++waiting_workers_;
    if (waiting_workers_ < workers_) return;
    told_waiting_ = true;
  }
  if (control_.on_waiting) control_.on_waiting();
}

void Scheduler::work(bool is_first) {
  try {
    Worker(*this).run(is_first);
  } catch (const std::bad_alloc&) {
    Outcome outcome;
    outcome.status = Status::unsupported;
    outcome.message = "more memory for its threads than the host has";
    fail(0, std::move(outcome), {});
  }
  const std::lock_guard lock(mutex_);
  --workers_;
  ++epoch_;
}

void Scheduler::start_threads() {
  const u64 wanted = grid_.launch.host_threads != 0 ? grid_.launch.host_threads : usable_cores();
  const u64 count = std::min(wanted - 1, blocks_ - std::min<u64>(next_block_, blocks_));
  if (count == 0) return;
  threads_.reserve(count);
  // The threads inherit this mask, so that the program's signals go to the program's threads.
  sigset_t signals, saved;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&signals, fault);
  pthread_sigmask(SIG_BLOCK, &signals, &saved);
  const std::lock_guard lock(mutex_);
  try {
    for (; threads_.size() < count; ++workers_) threads_.emplace_back([this] { work(false); });
  } catch (const std::exception&) {
    // The threads that did start run all the blocks.
  }
  pthread_sigmask(SIG_SETMASK, &saved, nullptr);
}

Outcome Scheduler::run() {
  work(true);
  for (std::thread& thread : threads_) thread.join();
  if (!assertion_.empty()) grid_.device.print_assertion(assertion_);
  if (failed_block_ == no_block && finished_ < blocks_) outcome_.status = Status::cancelled;
  return std::move(outcome_);
}

// A GPU hands out shared memory in pieces, and only an access beyond the block's last piece faults.
u32 shared_limit_for(u32 used) { return static_cast<u32>(round_up(used, 1024)) + (used > reserved_shared ? 1024 : 0); }

// Frames hold parameters that a GPU keeps in registers, so recursion gets several times the room that it has there.
u32 stack_limit_for(const Image& image, const Launch& launch) {
  const u64 asked = std::min<u64>(launch.stack_size, 512 << 10);
  const u64 size = image.stack_bytes + (image.stack_grows ? asked + std::min<u64>(15 * asked, 256 << 10) : 0);
  // An odd number of cache lines keeps the lanes' stacks out of one set of the cache.
  return static_cast<u32>(size == 0 ? 0 : round_up(size, 64) | 64);
}

std::atomic<u64> launches_so_far = 0;

}  // namespace

Grid::Grid(const Kernel& kernel, const Launch& shape, Device& world)
    : image(*kernel.image),
      launch(shape),
      device(world),
      id(++launches_so_far),
      threads_per_block(static_cast<u32>(launch.block.volume())),
      shared_used(image.dynamic_shared_offset + launch.dynamic_shared),
      shared_limit(shared_limit_for(shared_used)),
      stack_limit(stack_limit_for(image, launch)),
      parameter_bytes(static_cast<u32>(round_up(kernel.parameter_bytes + 1, 4096))),
      parameters(parameter_bytes),
      workspace(workspace_bytes) {
  std::copy_n(launch.arguments.begin(), std::min<std::size_t>(launch.arguments.size(), kernel.parameter_bytes),
              parameters.data());
}

Outcome run(const Kernel& kernel, const Launch& launch, Device& device) {
  Outcome refused;
  refused.status = Status::unsupported;
  refused.message = kernel.unsupported;
  if (launch.block.volume() == 0 || launch.block.volume() > 1024 || launch.dynamic_shared > 1 << 20) {
    refused.message = "a block of a size that no GPU runs";
  }
  if (!refused.message.empty() || kernel.image == nullptr) return refused;
  const Grid grid(kernel, launch, device);
  return Scheduler(grid).run();
}

}  // namespace cuvet::ptx::execute
