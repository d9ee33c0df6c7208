// Applies the taps' events to the model, asks the rules, and folds consequences into their causes.
// The caller serialises access, and never holds its lock across one of the program's CUDA calls.
#pragma once

#include "checker/async_checks.hpp"
#include "checker/copy_checks.hpp"
#include "checker/cublas_checks.hpp"
#include "checker/hang_checks.hpp"
#include "checker/launch_checks.hpp"
#include "checker/order_checks.hpp"
#include "checker/thread_checks.hpp"

namespace cuvet {

class Checker {
 public:
  Checker(const Options& options, World& world, Sink& sink) : state_(options, world, sink) {}

  using Rehearsals = std::vector<RehearsalRequest>;

  // A launch is judged before it is forwarded. One that is like an earlier one needs no rehearsal; for any other,
  // the caller runs the rehearsals that `before` returns, with its lock released, and hands them to `rehearsed`.
  [[nodiscard]] Rehearsals before(const Launch& launch, ThreadState& thread);
  void rehearsed(const Launch& launch, Rehearsals rehearsals, ThreadState& thread);
  // Returns the launch's number; 0 if it will not run now.
  Sequence after(const Launch& launch, int result, ThreadState& thread);

  struct Launched {
    std::size_t kernels = 0;
    Sequence last = 0;  // the newest launch of the stream
  };
  [[nodiscard]] Rehearsals before(const GraphLaunch& launch, ThreadState& thread);
  void rehearsed(const GraphLaunch& launch, Rehearsals rehearsals, ThreadState& thread);
  Launched after(const GraphLaunch& launch, int result, ThreadState& thread);

  // `before` returns the `began` that `after` needs: the number of launches made so far.
  Sequence before(const Copy& copy, ThreadState& thread);
  void after(const Copy& copy, int result, Sequence began, ThreadState& thread);

  // Once an event has set ThreadState::has_unordered_pairs, the caller examines these with its lock released.
  [[nodiscard]] std::vector<UnorderedPair> take_unordered_pairs() { return order_.take_pairs(); }
  void examined(const UnorderedPair& pair, const rules::Examination& result) { order_.examined(pair, result); }

  void on(const event::Allocated& e, ThreadState& thread);
  void on(const event::AllocatedInOrder& e, ThreadState& thread);
  void on(const event::AllocationRefused& e, ThreadState& thread);
  void on(const event::Freeing& e, ThreadState& thread);
  void on(const event::FreeRefused& e, ThreadState& thread);
  void on(const event::Unmapped& e, ThreadState& thread);
  void on(const event::TensorMade& e, ThreadState& thread);
  void on(const event::TensorFreed& e, ThreadState& thread);
  void on(const event::ArgumentUnreadable& e, ThreadState& thread);
  void on(const event::Exposed& e, ThreadState& thread);
  void on(const event::UnknownWrite& e, ThreadState& thread);
  void on(const event::SymbolNamed& e, ThreadState& thread);
  void on(const event::SymbolCopyRefused& e, ThreadState& thread);
  void on(const event::Destroyed& e, ThreadState& thread);
  void on(const event::HostCrashed& e, ThreadState& thread);
  void on(const event::StreamCreated& e, ThreadState& thread);
  void on(const event::StreamDestroyed& e, ThreadState& thread);
  void on(const event::EventRecorded& e, ThreadState& thread);
  void on(const event::ContextEventRecorded& e, ThreadState& thread);
  void on(const event::EventDestroyed& e, ThreadState& thread);
  void on(const event::StreamWaits& e, ThreadState& thread);
  void on(const event::ContextWaits& e, ThreadState& thread);
  void on(const event::StreamWaitsForUnknown& e, ThreadState& thread);
  void on(const event::StreamSignals& e, ThreadState& thread);
  Sequence on(const event::Waiting& e, ThreadState& thread);
  void on(const event::StreamFinished& e, ThreadState& thread);
  void on(const event::ContextFinished& e, ThreadState& thread);
  void on(const event::EventFinished& e, ThreadState& thread);
  void on(const event::StreamReached& e, ThreadState& thread);
  void on(const event::CopyRecorded& e, ThreadState& thread);
  void on(const event::GraphInstantiated& e, ThreadState& thread);
  void on(const event::GraphUpdated& e, ThreadState& thread);
  void on(const event::NodeReplaced& e, ThreadState& thread);
  void on(const event::NodeEnabled& e, ThreadState& thread);
  void on(const event::GraphDestroyed& e, ThreadState& thread);
  void on(const event::CublasBegins& e, ThreadState& thread) { before_cublas(e.call, state_, thread); }
  void on(const event::CublasEnded& e, ThreadState& thread) { after_cublas(e.call, e.result, state_, thread); }
  void on(const event::TextureRefused& e, ThreadState& thread);
  void on(const Failure& failure, ThreadState& thread);
  void on(const event::Succeeded& e, ThreadState& thread);
  void on(const event::LastErrorFetched& e, ThreadState& thread);
  void on(const event::WorkSkipped& e, ThreadState& thread);
  void on(const event::Exiting& e, ThreadState& thread);
  void on(const event::AccessFailed& e, ThreadState& thread);
  void on(const event::CheckFailed& e, ThreadState& thread);
  void on(const event::CopyMarked& e, ThreadState& thread);
  void on(const event::GuardOverwritten& e, ThreadState& thread);
  HangVerdict on(const event::Progress& e, ThreadState& thread);
  void on(const event::StreamHeldUp& e, ThreadState& thread);
  void on(const event::Deadlocked& e, ThreadState& thread);
  // Follows a HangVerdict with an overdue launch. Returns whether the process is to end.
  bool time_out(bool is_running);

  [[nodiscard]] Sequence now() const { return model_.timeline.now(); }
  [[nodiscard]] std::vector<Stream> busy_streams() const { return model_.timeline.busy_streams(); }
  [[nodiscard]] std::vector<Handle> busy_contexts() const { return model_.timeline.busy_contexts(); }
  [[nodiscard]] bool is_busy(Handle context) const { return model_.timeline.is_busy(context); }
  // The bounds that an instrumented kernel is given for each of its pointers.
  void find_bounds(const Launch& launch, std::span<const Address> pointers, std::span<Memory::Bounds> bounds) const;
  // Those for the pointers that it loads. They stay the same for as long as `memory_version` does.
  [[nodiscard]] std::vector<Memory::Extent> extents() const { return model_.memory.extents(); }
  [[nodiscard]] Moment memory_version() const { return model_.memory.extents_version(); }
  // For a buffer's bitmap of written bytes: the ranges that copies wrote, or nothing once all its bytes count as
  // written.
  [[nodiscard]] std::optional<std::vector<Memory::Extent>> copied_ranges(Address buffer) const {
    return model_.memory.copied_ranges(buffer);
  }
  [[nodiscard]] Moment contents_version() const { return model_.memory.contents_version(); }
  // Whether the address is in CUDA's memory, live or lately freed.
  [[nodiscard]] bool knows(Address address) const;
  [[nodiscard]] bool touches_pinned_memory(const Copy& copy) const;
  // Whether a copy's source is being watched, so that events need the stacks of their calls.
  [[nodiscard]] bool has_pending_copies() const { return async_.has_pending_copies(); }
  // The buffers that the launches after `since` may have written through their arguments.
  [[nodiscard]] std::vector<Address> buffers_written_since(Sequence since) const;
  [[nodiscard]] std::span<const GraphKernel> graph_kernels(Handle executable) const {
    return model_.graphs.contents(executable).kernels;
  }
  // For --kernels.
  [[nodiscard]] std::vector<KernelRow> kernel_table() const { return launches_.kernel_table(); }

 private:
  void launched();
  [[nodiscard]] KeptHostMemory host_memory_at(const Side& side, std::shared_ptr<HostWatch> watch) const;
  // Of one context, or of all.
  void report_leaks(std::optional<Handle> context);

  CheckerState state_;
  Model& model_ = state_.model;
  CopyChecks copies_{state_};
  AccessChecks accesses_{state_};
  LaunchChecks launches_{state_, accesses_};
  ThreadChecks threads_{state_, accesses_};
  AsyncChecks async_{state_};
  OrderChecks order_{state_};
  HangChecks hangs_{state_};
  std::set<int> fault_codes_;
};

}  // namespace cuvet
