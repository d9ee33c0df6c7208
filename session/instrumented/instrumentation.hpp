// Puts instrumented kernels in the place of the program's.
#pragma once

#include <span>

#include "session/instrumented/context_checks.hpp"
#include "session/instrumented/instrumented_function.hpp"
#include "session/launch_call.hpp"
#include "session/remote.hpp"

namespace cuvet {

// Any thread may call any method. Only count_gaps may be called under the session's lock.
class Instrumentation {
 public:
  // What it needs of the session.
  class Services {
   public:
    virtual ~Services() = default;
    // As in Records.
    virtual std::uint64_t add_code(std::shared_ptr<const InstrumentedKernel> code) = 0;
    virtual void add_log(Handle context, std::shared_ptr<AccessLog> log) = 0;
    virtual void settled(abi::Ticket ticket) = 0;
    virtual bool are_all_settled() = 0;

    // A launch of that code, or a node of a graph if it is recorded, is to be made with these pointers. Each gets the
    // bounds of the tensor or buffer that holds it, or empty ones.
    virtual abi::Ticket admit(const Launch& launch, std::uint64_t code, std::span<const Address> pointers,
                              std::span<Memory::Bounds> bounds) = 0;
    // Each gives the same pointer for as long as the answer is the same. The second is null if the bytes that kernels
    // write cannot be followed.
    virtual LiveBuffers live_buffers() = 0;
    virtual std::shared_ptr<const BufferContents> buffer_contents() = 0;
    // Whether every launch that the checker has been given is known to have finished.
    virtual bool has_finished(Handle context) = 0;
    // Whether a module can be loaded without harm. A first try waits a little for that.
    virtual bool may_load(Handle context, bool is_first_try) = 0;
  };

  Instrumentation(Services& services, const Options& options, Remote& remote, GuardZones& guards)
      : services_(services), options_(options), remote_(remote), guards_(guards) {}

  // The replacement of a launch that is about to be queued on its stream, or of a node of an executable graph.
  // Nothing if the original is to run; its kernel then remembers why.
  std::optional<LaunchCall::Replacement> replace(LaunchCall& call);
  // Gives the kernel another reason to run as built.
  void set_obstacle(const Kernel& kernel, Handle context, Obstacle obstacle);
  // Counts a launch for what was not checked in it: all, for its kernel's latest reason, unless it has a ticket.
  void count_gaps(const Kernel& kernel, abi::Ticket ticket);

  // The memory that the nodes of an executable graph share; a new one in `context` if the graph has none.
  std::shared_ptr<QueueMemory> graph_memory(Handle executable, Handle context);
  void set_graph_memory(Handle executable, std::shared_ptr<QueueMemory> memory);
  void graph_launch_begins(Handle executable, const Stream& stream);

  void buffer_freed(Address start);
  void stream_destroyed(const Stream& stream);
  void graph_destroyed(Handle executable);
  // A module, a library or a context has gone. True for a context that has run kernels.
  bool forget(Handle owner);
  // Gives what memory it can back to the driver, which waits for the current context. With `also_shadows`, the buffers
  // that are live now count as all written from then on.
  void free_memory(Handle context, bool also_shadows);

 private:
  // One kernel's PTX, for one architecture.
  struct Rewritten {
    std::once_flag asked;
    std::shared_ptr<const InstrumentedKernel> code;
    std::uint64_t number = 0;  // from Services::add_code
  };
  // One kernel in one context.
  struct Loaded {
    Handle module{};
    std::shared_ptr<ContextChecks> context;
    Rewritten* source = nullptr;
    std::once_flag made;
    std::optional<InstrumentedFunction> function;
    std::atomic<bool> has_waited = false;
    Obstacle obstacle;                  // the latest
    std::map<std::string, GapId> gaps;  // by obstacle, or by InstrumentedKernel::unchecked
  };

  std::shared_ptr<ContextChecks> context_of(Handle context);
  std::shared_ptr<Loaded> loaded(const Kernel& kernel, Handle context);
  const InstrumentedKernel& rewritten(Rewritten& source, const Kernel& kernel);
  // Each returns the obstacle, which is empty if there is none or the launch is invalid.
  Obstacle choose_function(const Launch& launch, Loaded& kernel, const QueueMemory* graph_memory,
                           InstrumentedFunction::Choice& choice);
  Obstacle fill_parameter(LaunchCall& call, Loaded& kernel, const InstrumentedFunction::Choice& choice,
                          LaunchCall::Replacement& replacement);
  LiveBuffers marked_buffers(const Launch& launch, ContextChecks& context);
  void reuse_retired(ContextChecks& context);

  Services& services_;
  const Options& options_;
  Remote& remote_;
  GuardZones& guards_;

  std::mutex mutex_;  // never held while the helper or the driver works
  std::map<std::tuple<ImageId, unsigned, std::string>, Rewritten> rewritten_;
  std::map<Handle, std::shared_ptr<ContextChecks>> contexts_;
  std::map<std::tuple<Handle, ImageId, std::string>, std::shared_ptr<Loaded>> loaded_;  // by context, image and name
  // The same without comparing names. The entry keeps its key alive.
  std::map<const Kernel*, std::pair<std::shared_ptr<const Kernel>, std::shared_ptr<Loaded>>> by_kernel_;
  std::map<Handle, std::shared_ptr<QueueMemory>> graph_memories_;
};

}  // namespace cuvet
