// All that cuvet keeps in a process that uses CUDA. It is made on first use and never destroyed.
//
// Any thread may call any method. One lock guards the checker; it is never held across one of the program's calls.
#pragma once

#include <atomic>
#include <cerrno>
#include <mutex>

#include "checker/checker.hpp"
#include "session/blocking_calls.hpp"
#include "session/host/other_tools.hpp"
#include "session/instrumented/instrumentation.hpp"
#include "session/instrumented/records.hpp"
#include "session/process_world.hpp"
#include "session/thread.hpp"

namespace cuvet {

class Session final : private Instrumentation::Services {
 public:
  // The life cycle: session.cpp.

  // Null before CUDA is used, and once checking has stopped.
  static Session* current() { return current_.load(std::memory_order_acquire); }
  // The same, starting the session if there has been none.
  static Session* start();
  static bool ever_started();

  // After an internal failure the program runs on unchecked, and is told so.
  static void give_up(std::string_view why);
  // A child cannot use the CUDA state that it inherits, and must not touch its parent's mailbox.
  static void after_fork_in_child();
  enum class Ending { succeeded, failed, halted };
  // Writes the summary.
  static void finish(Ending ending);

  // Gives the checker an event that asks nothing else of the session.
  template <class Event>
  auto tell(const Event& event) {
    return locked([&] { return checker_.on(event, this_thread.state); });
  }

  // Waits briefly for the launches that are still running, so that their faults are seen.
  void wait_at_exit();

  // For the summary.
  void count(std::atomic<std::uint64_t> Counts::*which, std::uint64_t n = 1);
  void gap(const Gap& gap);
  // A call whose effects cuvet does not know.
  void unmodelled(std::string_view call);

  // Each is the calling thread's stack, as the method of Stacks with that name gives it.
  StackId capture_from(const Address* slot) { return stacks_.capture_from(slot); }
  template <class Choose>
  StackId capture(const Address* anchor, Choose choose) {
    return stacks_.capture(anchor, choose);
  }

  // Results of calls: results.cpp.

  // Whether calls that succeed are of interest, for unchecked-call.
  [[nodiscard]] bool audits_calls() const { return audits_calls_; }
  void succeeded(const Call& call);
  // `context` is that of the stream or event that the call named; none for the current one.
  void failed(const Call& call, int result, Failure::Caller caller, Handle context);
  void last_error_fetched(const Call& call, int result);
  // Whether a segmentation fault at this address is worth a report.
  [[nodiscard]] bool knows(Address address);
  // `signal_context` is the ucontext_t of the fault.
  void host_crashed(Address address, bool writes, void* signal_context);

  // Modules and launches: launches.cpp.

  void module_loaded(Handle module, Image image) { kernels_.module_loaded(module, std::move(image)); }
  void module_of_library(Handle module, Handle library) { kernels_.module_of_library(module, library); }
  void function_of_kernel(CUfunction function, CUkernel kernel) { kernels_.function_of_kernel(function, kernel); }
  // A context was destroyed or reset, or a module unloaded.
  void destroyed(const Call& call, Handle owner);
  // As Kernels::find.
  std::shared_ptr<const Kernel> kernel(Handle handle, Handle context, StackId launch);

  // Whether Launch::microseconds is wanted, for launch-queue-full.
  [[nodiscard]] bool times_launches() const { return times_launches_; }
  // Judges the launch, and chooses the kernel that is to run.
  void before(LaunchCall& call);
  void after(const LaunchCall& call, int result);
  void before(const GraphLaunch& launch);
  void after(const GraphLaunch& launch, int result);
  // The runtime refused a launch without calling the driver, so its kernel is not known.
  void launch_refused(const Call& call, const Configuration& configuration, int result);

  // Instrumented kernels: instrumented_launches.cpp.

  // The one place where a kernel is swapped: it may set the call's replacement and its launch's ticket. `before` does
  // this; a graph's nodes come here again when it is instantiated or used in an update.
  void choose_kernel(LaunchCall& call);
  // The given kernel is to be forwarded after all.
  void replacement_refused(LaunchCall& call);
  // For LaunchCall::graph_memory. A new one if `executable` is none.
  std::shared_ptr<QueueMemory> graph_memory(Handle executable);
  // Null if a graph that is being instantiated is to have none.
  std::shared_ptr<GraphMarkers> new_graph_markers(const GraphShape& shape, Handle context);
  std::shared_ptr<GraphMarkers> graph_markers(Handle executable) { return markers_.of(executable); }
  void graph_instantiated(event::GraphInstantiated graph, std::shared_ptr<QueueMemory> memory,
                          std::shared_ptr<GraphMarkers> markers);
  void graph_destroyed(Handle executable);
  void stream_destroyed(const Stream& stream);

  // Memory and copies: memory.cpp. The program sees neither the guard zones nor the delayed frees of --thorough.

  // The size to ask the driver for, in place of that of a device buffer.
  [[nodiscard]] Bytes padded_size(Bytes size) const;
  // A buffer was allocated with padded_size, which was larger than its own.
  void guard(const Allocation& buffer);
  void allocated(const Allocation& buffer);
  // For want of memory. `size` is 0 if it is not known.
  void allocation_refused(const Call& call, Bytes size, bool is_on_host);
  // `variable.owner` is the module or library that was asked for it.
  void variable_found(Allocation variable);
  void symbol_named(const event::SymbolNamed& symbol);
  // Takes the place of a free of a guarded buffer, and gives its result. Nothing if the driver is to be called.
  // `may_wait` is for cuMemFree, which waits for the device.
  std::optional<int> free_guarded(const Call& call, Address start, bool may_wait);
  // Gives the buffers whose frees were delayed back to the driver, in the contexts that are idle.
  void release_delayed_frees();
  // An allocation has failed in the current context. Gives back all that can be, which waits for the device.
  // False if there can be nothing to give.
  bool release_all_memory();
  // Whether the address would be invalid without cuvet.
  [[nodiscard]] bool hides(Address address) { return guards_.hides(address, 1); }
  // By how much the driver overstates the size of the allocation that holds the address.
  [[nodiscard]] Bytes padding_at(Address address);

  struct CopiesBegun {
    Sequence began = 0;
    bool must_fail = false;  // they would succeed only because of a guard zone or a delayed free
  };
  // The copies of one call.
  CopiesBegun before(std::span<const Copy> copies);
  void after(std::span<const Copy> copies, int result, Sequence began);

  // Frameworks: frameworks.cpp. `slot` holds the return address into the framework, if its frames can be of use.

  void tensor_made(Framework framework, Memory::Extent extent, bool is_for_graph, const Address* slot);
  void tensor_freed(Address start, const Address* slot);
  [[nodiscard]] bool has_captures() const { return captures_ > 0; }
  void backward_pass(bool begins);
  // As message::FindSymbols.
  std::vector<Address> find_symbols(Address in_file, std::vector<std::vector<std::string>> names);

  // Waits and captures: waits.cpp.

  // A wait has succeeded, so the context may be idle.
  void waited(const Call& call, Handle context) { inspect_guards(context, call.stack); }
  void capture_begun() { ++captures_; }
  void capture_ended() { --captures_; }
  [[nodiscard]] bool is_capturing(const Stream& stream) const;

  // Hangs: hangs.cpp.

  // Whether a marker follows each launch. Only then is the stack of a wait needed.
  [[nodiscard]] bool marks_launches() const { return !options_.light || options_.timeout > 0; }
  // The stream has just been given work other than a launch that may take long.
  void held_up(const Stream& stream);

  // While one lives, the thread is in a call that may wait for the device.
  class Blocking {
   public:
    Blocking(Session& session, const Call& call);
    Blocking(const Blocking&) = delete;
    Blocking& operator=(const Blocking&) = delete;
    ~Blocking();

    bool is_not_ready = false;  // the call was a query, and gave that

   private:
    Session& session_;
    BlockingCalls::Id id_ = 0;
  };

 private:
  // While one lives, a signal handler on this thread passes cuvet by.
  struct Busy : ScopedFlag {
    Busy() : ScopedFlag(this_thread.in_cuvet) {}
  };

  Session();

  // Runs `work` under the lock, once the checker has what kernels have recorded so far. What that reports is sent to
  // the helper afterwards, and may stop the process.
  template <class Work>
  auto locked(Work work) {
    if constexpr (std::is_void_v<decltype(work())>) {
      locked([&] { return work(), true; });
    } else {
      auto result = [&] {
        const Busy busy;
        const std::lock_guard lock(mutex_);
        const ScopedFlag in_checker(this_thread.in_checker);
        world_.end_event();
        if (records_.has_news()) take_records();
        return work();
      }();
      if (this_thread.state.has_unordered_pairs) examine_unordered_pairs();
      if (Remote::needs_flush()) send_reports();
      return result;
    }
  }
  void examine_unordered_pairs();
  void send_reports();
  void tell_of_obstacles();

  template <class AnyLaunch>
  void judge(const AnyLaunch& launch);
  void queued(const Stream& stream, Sequence launch);
  void arguments_unreadable(const Launch& launch, void* const* parameters);
  void watch_host_ends(const Copy& copy);
  StackId stack_of_tensor(const Address* slot);

  // The caller of these is Busy.
  std::uint64_t add_code(std::shared_ptr<const InstrumentedKernel> code) override;
  void add_log(Handle context, std::shared_ptr<AccessLog> log) override;
  void settled(abi::Ticket ticket) override;
  bool are_all_settled() override;
  abi::Ticket admit(const Launch& launch, std::uint64_t code, std::span<const Address> pointers,
                    std::span<Memory::Bounds> bounds) override;
  LiveBuffers live_buffers() override;
  std::shared_ptr<const BufferContents> buffer_contents() override;
  bool has_finished(Handle context) override;
  bool may_load(Handle context, bool is_first_try) override;
  // These need the lock.
  void count_checks(const Kernel& kernel, abi::Ticket ticket, Handle context);
  void take_records();

  // Looks at the guard zones of what ran as built since the last look, if the context is idle.
  void inspect_guards(Handle context, StackId seen_at, std::optional<Address> also = {});
  // Before a launch that may run as built.
  void settle_guards(Handle context);
  [[nodiscard]] bool is_idle(Handle context);

  void start_watcher();
  // These run on the watcher's thread.
  void watch();
  bool look_for_hang();
  bool may_be_running(const Stream& stream);

  static inline std::atomic<Session*> current_;

  const Options& options_;
  const bool audits_calls_ = options_.enabled.contains("unchecked-call");
  const bool times_launches_ = options_.enabled.contains("launch-queue-full");
  const bool is_under_another_tool_ = is_under_nvidia_tool();
  const pid_t pid_;
  std::atomic<std::size_t> counting_threads_ = 0;
  std::atomic<int> captures_ = 0;  // begun and not known to have ended
  std::atomic<bool> waits_at_exit_ = false;
  std::mutex finishing_;
  std::atomic<bool> has_watcher_ = false;
  double watched_seconds_ = 0;  // these two are the watcher's
  Sequence launches_watched_ = 0;

  // Each of these has a lock of its own.
  Stacks stacks_;
  Remote remote_;
  Kernels kernels_{remote_, stacks_};
  BinaryFacts binaries_{remote_, stacks_};
  HostObjects objects_{remote_, stacks_};
  GuardZones guards_;
  Markers markers_;
  BlockingCalls blocking_calls_{remote_.mailbox().is_stalled};
  Instrumentation instrumentation_{*this, options_, remote_, guards_};

  std::mutex mutex_;  // for the rest
  ProcessWorld world_{kernels_, binaries_, objects_, guards_, markers_};
  Checker checker_{options_, world_, remote_};
  Records records_;
  struct GuardLooks {
    Sequence seen_until = 0;
    Sequence last_unchecked = 0;  // launch that ran as built
  };
  std::map<Handle, GuardLooks> guard_looks_;  // by context
  LiveBuffers live_buffers_;
  std::shared_ptr<const BufferContents> contents_;
  Moment live_buffers_version_ = 0, contents_version_ = 0;
};

// No exception may leave a hook. False if one was caught.
template <class Work>
bool guarded(Work work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    Session::give_up(error.what());
    return false;
  }
}

// The same, where no Intercepted restores the program's errno.
template <class Work>
void guarded_keeping_errno(Work work) {
  const int saved = errno;
  guarded(work);
  errno = saved;
}

}  // namespace cuvet
