// What the taps tell the rules. An event describes a call and holds no judgement.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "model/allocation.hpp"
#include "model/failed_check.hpp"
#include "model/gpu_process.hpp"
#include "model/graph_progress.hpp"
#include "model/graph_shape.hpp"
#include "model/host_watch.hpp"
#include "model/kernel.hpp"
#include "model/status.hpp"

namespace cuvet {

enum class CallKind : std::uint8_t {
  other,
  launch,
  graph_launch,
  copy,        // or a memset
  allocation,  // it gives the program an address
  creation,    // it gives the program a handle
  reset,       // of a device
  last_error
};

// The call that the program wrote: the runtime's when there is one, else the driver's.
struct Call {
  std::string_view name;
  Api api = Api::runtime;
  StackId stack = StackId::none;  // begins at the call's return address
  CallKind kind = CallKind::other;

  // The kind of launch whose result `<<<>>>` drops.
  [[nodiscard]] bool is_runtime_launch() const { return api == Api::runtime && kind == CallKind::launch; }
};

struct Configuration {
  Dim3 grid, block;
  Bytes shared = 0;
  std::optional<Dim3> cluster = {};
  bool cooperative = false;
};

struct Launch {
  Call call;
  const Kernel* kernel = nullptr;  // borrowed: whatever outlasts the event takes a share
  Configuration configuration;
  Stream stream = {};
  std::span<const std::uint8_t> arguments = {};  // laid out as Kernel::slots says
  std::optional<Bytes> packed_size = {};         // the size given with a packed `extra` buffer
  std::uint64_t microseconds = 0;                // that the call took, if launch-queue-full asks
  bool recorded = false;                         // into a graph: it does not run now
  std::uint64_t ticket = 0;   // by which an instrumented kernel names the launch; 0 if it runs as built
  bool marks_writes = false;  // its kernel marks the bytes that it writes, for uninitialized-read
};

// Where a copy says that one of its ends lies.
enum class Claim : std::uint8_t { anywhere, host, device, array };

struct Side {
  Address address{};
  Claim claim = Claim::anywhere;
  Bytes pitch = 0;        // from row to row
  Bytes slice_pitch = 0;  // from slice to slice
};

// A copy of any shape, or a memset, which has no source.
struct Copy {
  Call call = {};
  Side to;
  std::optional<Side> from = {};
  Bytes width = 0;
  std::uint64_t rows = 1;
  std::uint64_t slices = 1;
  Stream stream = {};
  bool asynchronous = false;
  bool recorded = false;           // into a graph: it does not run now
  bool source_read_later = false;  // even pageable memory is read in stream order, and not by the call
  Bytes element = 1;               // the unit in which a memset was given its width

  [[nodiscard]] bool is_linear() const { return rows == 1 && slices == 1; }

  // From the first byte touched to the last, gaps between rows included.
  [[nodiscard]] Bytes extent(const Side& side) const {
    if (width == 0 || rows == 0 || slices == 0) return 0;
    return saturating_add(
        saturating_add(saturating_multiply(slices - 1, side.slice_pitch), saturating_multiply(rows - 1, side.pitch)),
        width);
  }

  // Whether it touches the byte at an address, which may lie in a gap between its rows.
  [[nodiscard]] bool covers(const Side& side, Address address) const {
    Bytes offset = address - side.address;
    if (offset >= extent(side)) return false;
    if (slices > 1 && side.slice_pitch != 0) offset %= side.slice_pitch;
    return rows > 1 && side.pitch != 0 ? offset / side.pitch < rows && offset % side.pitch < width : offset < width;
  }
};

// A failed call, told once, when control returns to the program.
struct Failure {
  // Whose code receives the result.
  enum class Caller : std::uint8_t {
    program,
    library,        // a runtime or loader inside a library, which deals with its own failures
    unseen_runtime  // the program's static runtime, with no CUPTI to tell what the program did next
  };

  Call call;
  int code = 0;
  Caller caller = Caller::program;
  Handle context{};
  std::string detail = {};  // CUDA's own description of the code
  bool in_library = false;  // the call was made by Thrust, CUB or another library that is compiled into the program
  std::string logged = {};  // the driver's reason for this failure, if it gave one
};

// The host memory at one end of a copy, as it was when a graph was given the copy. Both are null for any other.
struct KeptHostMemory {
  std::shared_ptr<HostWatch> watch = {};
  std::shared_ptr<const Allocation> pinned = {};
};

// The call that put a node into a graph.
struct Recording {
  StackId stack = StackId::none;
  Moment when = 0;
  KeptHostMemory source = {}, target = {};
};

// A kernel node of a graph.
struct GraphKernel {
  Handle node{};  // the top-level node: a child graph's kernels share it
  std::shared_ptr<const Kernel> kernel;
  Configuration configuration;
  Blob arguments;
  bool device_updatable = false;  // a kernel may change its arguments and its grid, or disable it
  std::uint64_t ticket = 0;       // as in Launch, and the same for every replay
  bool enabled = true;
  Recording recorded = {};

  // A node is judged again only after memory has changed.
  mutable Moment judged_at = 0;
  mutable std::uint64_t fingerprint = 0;
};

// A copy or memset node. Only the sides and the shape of its copy are filled in.
struct GraphCopy {
  Handle node{};
  Copy copy;
  bool enabled = true;
  Recording recorded = {};
};

// A node that records an event, or waits for one.
struct GraphEvent {
  Handle node{};
  Handle event{};
};

// What a graph holds, child graphs included, in the driver's order of nodes.
struct GraphContents {
  std::vector<GraphKernel> kernels = {};
  std::vector<GraphCopy> copies = {};
  std::vector<GraphEvent> recorded_events = {}, awaited_events = {};
  bool runs_host_function = false;
  bool signals = false;            // as event::StreamSignals
  bool waits_for_unknown = false;  // as event::StreamWaitsForUnknown
  GraphShape shape = {};
  std::shared_ptr<const GraphProgress> progress = {};  // null if no markers lie between its nodes

  // Under --thorough. The order of the nodes is judged at the first launch, and after each of the first few changes.
  unsigned changes = 0;
  mutable std::optional<unsigned> order_judged_at = {};  // the value of `changes`
};

struct GraphLaunch {
  Call call;
  Handle executable{};
  Stream stream = {};
};

// A rehearsal that the checker wants. The session fills in `result` with its lock released.
struct RehearsalRequest {
  std::shared_ptr<const Kernel> kernel;
  LaunchInput input;
  std::size_t index = 0;  // among the kernels of a graph
  std::uint64_t fingerprint = 0;
  Rehearsal result = {};
};

namespace event {

// Memory.
struct Allocated {
  Allocation allocation;
};
// Follows the Allocated of a buffer that exists only once its stream has got that far.
struct AllocatedInOrder {
  Call call;
  Address start{};
  Stream stream;
};
// CUDA had no memory for an allocation. The Failure follows.
struct AllocationRefused {
  Call call;
  Bytes size = 0;  // 0 if unknown
  bool is_on_host = false;
  Handle context{};
  Bytes free = 0, total = 0;                                    // of the context's device; both 0 if unknown
  std::optional<std::vector<GpuProcess>> other_processes = {};  // on that device, if they are known
  Bytes own_use = 0;                                            // with those: all that this process has there
};
// Told before the call: once the driver has freed an address, another thread may be given it.
struct Freeing {
  Call call;
  Address start{};
  std::optional<Stream> stream = {};  // of a free in stream order
};
struct FreeRefused {
  Call call;
  Address start{};
  int result = 0;
};
struct Unmapped {
  Address start{};
  Bytes size = 0;
};
// A framework's pool has handed out a tensor, or taken one back.
struct TensorMade {
  Allocation tensor;
};
struct TensorFreed {
  Address start{};
  StackId stack = StackId::none;
};
// A launch's list of arguments has no readable value for a parameter.
struct ArgumentUnreadable {
  Launch launch;
  std::size_t index = 0;
  Address address{};
};
// Another process, a network card or a stream operation may write this allocation from now on.
struct Exposed {
  Address address{};
};
// Work that cuvet cannot describe may have written any device memory.
struct UnknownWrite {};
// The runtime resolved the host's name of a device variable.
struct SymbolNamed {
  Address host_symbol{}, device_address{};
};
// The runtime checks a variable's size itself, so the driver never sees a copy that passes its end.
struct SymbolCopyRefused {
  Call call;
  Address host_symbol{};
  Handle context{};
  bool uploads = true;
  Address other_side{};
  Bytes size = 0, offset = 0;
  int result = 0;
};
// A context was destroyed or reset, or a module unloaded.
struct Destroyed {
  Call call;
  Handle owner{};
};
struct HostCrashed {
  Address address{};
  bool writes = false;
  StackId stack = StackId::none;
};

// The order of work.
struct StreamCreated {
  Stream stream;
  bool blocking = true;
};
struct StreamDestroyed {
  Stream stream;
};
struct EventRecorded {
  Handle event{};
  Stream stream;
};
struct ContextEventRecorded {
  Handle event{}, context{};
};
struct EventDestroyed {
  Handle event{};
};
struct StreamWaits {
  Stream stream;
  Handle event{};
};
struct ContextWaits {
  Handle context{}, event{};
};
// For a value in memory or an external semaphore, which may come after any launch so far.
struct StreamWaitsForUnknown {
  Stream stream;
};
// The stream will tell of its progress in a way that no hook sees: a host function, a write to memory, a semaphore.
struct StreamSignals {
  Stream stream;
  bool runs_host_function = false;
};
// The program is about to wait for, or ask about, a stream, a context or an event. Its answer is the `began` below:
// launches that other threads make during the wait are not covered by it.
struct Waiting {
  Call call;
};
struct StreamFinished {
  Stream stream;
  Sequence began = 0;
};
struct ContextFinished {
  Handle context{};
  Sequence began = 0;
};
struct EventFinished {
  Handle event{};
};
// After a fault, from a marker: the launch after this one was running, and those behind it had not begun.
struct StreamReached {
  Stream stream;
  Sequence launch = 0;
};

// Graphs.

// A graph has taken a copy. The watches are null unless an end lies in a heap block or a local variable.
struct CopyRecorded {
  const Copy& copy;
  std::shared_ptr<HostWatch> source, target;
};
struct GraphInstantiated {
  Call call;
  Handle executable{};
  GraphContents contents;
};
// The executable takes the contents of a graph of the same shape, and keeps its own node handles.
struct GraphUpdated {
  Call call;
  Handle executable{};
  GraphContents contents;
};
struct NodeReplaced {
  Call call;
  Handle executable{}, node{};
  GraphContents contents;
};
struct NodeEnabled {
  Handle executable{}, node{};
  bool enabled = true;
};
struct GraphDestroyed {
  Handle executable{};
};

// Results.
// Wanted only for unchecked-call.
struct Succeeded {
  Call call;
};
struct LastErrorFetched {
  Call call;
  int code = 0;
  bool in_library = false;  // as in Failure
};
// A dry run did not execute a launch or a library's call, so the results that follow may be unreal.
struct WorkSkipped {
  bool is_library = false;   // a whole library cannot work, and cuvet will not see the calls that it refuses
  bool was_polling = false;  // the launch was given up while all its threads waited
};
// The process is exiting. A program that gives up does not tidy up first.
struct Exiting {
  bool succeeded = true;
};

// Instrumented kernels, markers and guard zones.
// It comes after its launch was told, and before any failure that it caused.
struct AccessFailed {
  FailedAccess access;
};
// The same, and before its launch is told to have finished.
struct CheckFailed {
  FailedCheck check;
};
// An asynchronous copy to or from pinned memory was queued, and a marker behind it.
struct CopyMarked {
  Copy copy;
  Marker marker;
};
struct GuardOverwritten {
  Address buffer{};
  Bytes distance = 0;  // past the buffer's end
  bool beyond_guard = false;
  Sequence since = 0;  // the last launch before the previous inspection
  StackId seen_at = StackId::none;
};

}  // namespace event

}  // namespace cuvet
