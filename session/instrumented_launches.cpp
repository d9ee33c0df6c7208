// Where the session and the instrumented kernels meet.
#include <thread>

#include "session/session.hpp"

namespace cuvet {

std::uint64_t Session::add_code(std::shared_ptr<const InstrumentedKernel> code) {
  const std::lock_guard lock(mutex_);
  return records_.add_code(std::move(code));
}

void Session::add_log(Handle context, std::shared_ptr<AccessLog> log) {
  const std::lock_guard lock(mutex_);
  records_.add_log(context, std::move(log));
}

void Session::settled(abi::Ticket ticket) {
  const std::lock_guard lock(mutex_);
  records_.settled(ticket);
}

bool Session::are_all_settled() {
  const std::lock_guard lock(mutex_);
  return records_.are_all_settled();
}

abi::Ticket Session::admit(const Launch& launch, std::uint64_t code, std::span<const Address> pointers,
                           std::span<Memory::Bounds> bounds) {
  const std::lock_guard lock(mutex_);
  checker_.find_bounds(launch, pointers, bounds);
  return records_.new_ticket(code, launch.recorded);
}

LiveBuffers Session::live_buffers() {
  const std::lock_guard lock(mutex_);
  if (live_buffers_ != nullptr && live_buffers_version_ == checker_.memory_version()) return live_buffers_;
  auto buffers = std::make_shared<std::vector<abi::Buffer>>();
  for (const auto& extent : checker_.extents()) buffers->push_back({raw(extent.start), extent.size});
  live_buffers_version_ = checker_.memory_version();
  return live_buffers_ = std::move(buffers);
}

std::shared_ptr<const BufferContents> Session::buffer_contents() {
  // A kernel could write another context's buffer, and not reach its bitmap.
  if (kernels_.has_several_contexts()) return nullptr;
  LiveBuffers buffers = live_buffers();
  const std::lock_guard lock(mutex_);
  if (contents_ != nullptr && contents_->buffers == buffers && contents_version_ == checker_.contents_version())
    return contents_;
  auto contents = std::make_shared<BufferContents>(BufferContents{std::move(buffers), {}});
  for (const abi::Buffer& buffer : *contents->buffers) {
    const auto extents = checker_.copied_ranges(Address{buffer.start});
    if (!extents) continue;
    std::vector<ByteRange>& ranges = contents->copied[Address{buffer.start}];
    for (const auto& extent : *extents)
      ranges.push_back({raw(extent.start) - buffer.start, raw(extent.start) - buffer.start + extent.size});
  }
  contents_version_ = checker_.contents_version();
  return contents_ = std::move(contents);
}

bool Session::has_finished(Handle context) {
  if (markers_.have_all_passed(context)) return true;
  const std::lock_guard lock(mutex_);
  return !checker_.is_busy(context);
}

// Loading a module waits for running kernels, and one of those may be waiting for what the program is about to do.
bool Session::may_load(Handle context, bool is_first_try) {
  using namespace std::chrono_literals;
  // The stand-in loads a module without waiting, and what a dry run checks must not depend on timing.
  if (options_.dry_run) return true;
  const auto deadline = std::chrono::steady_clock::now() + (is_first_try ? 500ms : 0ms);
  while (!has_finished(context)) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(100us);
  }
  return true;
}

void Session::choose_kernel(LaunchCall& call) {
  const Launch& launch = call.launch;
  // A graph that the program can see keeps its own kernels. They are replaced when it is instantiated.
  if (options_.light || (launch.recorded && call.graph_memory == nullptr)) return;
  // The checker counts the launches of a kernel without PTX, in every mode.
  if (!launch.kernel->facts->has_ptx()) return;
  const Busy busy;
  const auto as_built = [&](const char* obstacle) {
    instrumentation_.set_obstacle(*launch.kernel, launch.stream.context, {obstacle});
  };
  if (is_under_another_tool_) return as_built("run under Nsight Compute or compute-sanitizer");
  if (launch.recorded && call.device_updatable) return as_built("are graph nodes that the device may update");
  if (call.context_is_guessed && kernels_.has_several_contexts())
    return as_built("are graph nodes whose context the driver does not give");
  call.replacement = instrumentation_.replace(call);
  if (!call.replacement) return;
  call.launch.ticket = call.replacement->ticket;
  call.launch.marks_writes = call.replacement->marks_writes;
}

void Session::replacement_refused(LaunchCall& call) {
  const Busy busy;
  settled(std::exchange(call.launch.ticket, 0));
  instrumentation_.set_obstacle(*call.launch.kernel, call.launch.stream.context, {"the driver refused with checks"});
  call.launch.marks_writes = false;
  call.replacement.reset();
}

std::shared_ptr<QueueMemory> Session::graph_memory(Handle executable) {
  return instrumentation_.graph_memory(executable, driver().current_context());
}

std::shared_ptr<GraphMarkers> Session::new_graph_markers(const GraphShape& shape, Handle context) {
  if (options_.light || is_under_another_tool_) return nullptr;
  const Busy busy;
  return markers_.for_new_graph(shape, context, [&](bool is_first_try) { return may_load(context, is_first_try); });
}

void Session::graph_instantiated(event::GraphInstantiated graph, std::shared_ptr<QueueMemory> memory,
                                 std::shared_ptr<GraphMarkers> markers) {
  graph.contents.progress = markers;
  markers_.set_for(graph.executable, std::move(markers));
  instrumentation_.set_graph_memory(graph.executable, std::move(memory));
  tell(graph);
}

void Session::graph_destroyed(Handle executable) {
  tell(event::GraphDestroyed{executable});
  instrumentation_.graph_destroyed(executable);
  markers_.set_for(executable, nullptr);
}

void Session::stream_destroyed(const Stream& stream) {
  tell(event::StreamDestroyed{stream});
  instrumentation_.stream_destroyed(stream);
}

void Session::count_checks(const Kernel& kernel, abi::Ticket ticket, Handle context) {
  if (options_.light) return;
  instrumentation_.count_gaps(kernel, ticket);
  if (ticket != 0) return count(&Counts::instrumented_launches);
  if (options_.thorough) guard_looks_[context].last_unchecked = checker_.now();
}

void Session::take_records() {
  for (const Records::Event& event : records_.take_events()) {
    std::visit(
        [this]<class Event>(const Event& e) {
          if constexpr (std::is_same_v<Event, Gap>) {
            remote_.gap(e);
          } else {
            checker_.on(e, this_thread.state);
          }
        },
        event);
  }
}

}  // namespace cuvet
