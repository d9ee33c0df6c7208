#include "session/instrumented/instrumentation.hpp"

#include <cstring>

#include "common/log.hpp"
#include "model/pointer_arguments.hpp"
#include "session/device/arguments.hpp"

namespace cuvet {
namespace {

template <class T>
void store_at(std::span<std::uint8_t> bytes, Bytes place, const T& value) {
  std::memcpy(bytes.data() + place, &value, sizeof value);
}

std::string display_name(const Kernel& kernel) {
  return kernel.facts && !kernel.facts->signature.name.empty() ? kernel.facts->signature.name : kernel.mangled_name;
}

std::span<const Address> pointers_of(const InstrumentedKernel& code, const Launch& launch, CallMemory& memory) {
  const std::span pointers = memory.take<Address>(code.arguments.size());
  for (std::size_t index = 0; index < pointers.size(); ++index) {
    pointers[index] = word_at(launch.arguments, code.arguments[index].offset);
  }
  return pointers;
}

// Returns whether any argument's bounds may send the kernel to the table of buffers.
bool fill_bounds(const InstrumentedKernel& code, std::span<const Address> pointers,
                 std::span<const Memory::Bounds> buffers, const LiveBuffers& marked,
                 std::span<std::uint8_t> parameter) {
  bool needs_table = false;
  for (std::size_t index = 0; index < pointers.size(); ++index) {
    // The table has no tensors, so it would let a view, or a pointer to a freed tensor, go anywhere in the pool.
    const bool is_held =
        buffers[index].is_of_tensor || (buffers[index].size != 0 && buffers[index].start == pointers[index]);
    needs_table |= !is_held && pointers[index] != Address{};
    const abi::Bounds bounds{raw(buffers[index].start), buffers[index].size,
                             code.arguments[index].tag | (is_held ? 0 : abi::Bounds::may_go_anywhere)};
    store_at(parameter, code.arguments[index].place,
             marked != nullptr ? abi::with_bitmap(bounds, buffer_holding(*marked, pointers[index])) : bounds);
  }
  return needs_table;
}

}  // namespace

std::shared_ptr<ContextChecks> Instrumentation::context_of(Handle context) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<ContextChecks>& entry = contexts_[context];
  if (entry == nullptr) entry = std::make_shared<ContextChecks>(context, guards_);
  return entry;
}

std::shared_ptr<Instrumentation::Loaded> Instrumentation::loaded(const Kernel& kernel, Handle context) {
  if (const std::lock_guard lock(mutex_); by_kernel_.contains(&kernel)) return by_kernel_.at(&kernel).second;
  std::shared_ptr<ContextChecks> checks = context_of(context);
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Loaded>& entry = loaded_[{context, kernel.image, kernel.mangled_name}];
  if (entry == nullptr) {
    entry = std::make_shared<Loaded>();
    entry->module = kernel.module;
    entry->context = std::move(checks);
    entry->source = &rewritten_[{kernel.image, kernel.architecture, kernel.mangled_name}];
  }
  by_kernel_[&kernel] = {kernel.shared_from_this(), entry};
  return entry;
}

const InstrumentedKernel& Instrumentation::rewritten(Rewritten& source, const Kernel& kernel) {
  std::call_once(source.asked, [&] {
    InstrumentedKernel code = remote_.ask(
        message::Instrument{{kernel.image, kernel.architecture, kernel.mangled_name}, options_.thorough, kernel.slots});
    if (code.ptx.empty() && code.refusal.empty()) code.refusal = "could not be rewritten";
    if (log::tracing && !code.ptx.empty()) log::trace(text("{} with checks:\n{}", kernel.mangled_name, code.ptx));
    source.code = std::make_shared<const InstrumentedKernel>(std::move(code));
    source.number = services_.add_code(source.code);
  });
  return *source.code;
}

Obstacle Instrumentation::choose_function(const Launch& launch, Loaded& kernel, const QueueMemory* graph_memory,
                                          InstrumentedFunction::Choice& choice) {
  const InstrumentedKernel& code = rewritten(*kernel.source, *launch.kernel);
  const Handle context = launch.stream.context;
  if (!code.refusal.empty()) return {code.refusal};
  if (code.argument_bytes != launch.arguments.size()) return {"have PTX with other parameters than their code"};
  // The driver is to judge a packed buffer of the wrong size.
  if (launch.packed_size.value_or(launch.arguments.size()) != launch.arguments.size())
    return {"are given an argument buffer of another size than theirs"};
  if (graph_memory != nullptr && graph_memory->context() != context) return {"are in a graph of several contexts"};

  std::call_once(kernel.made, [&] { kernel.function.emplace(*launch.kernel, kernel.source->code); });
  choice = kernel.function->choose(launch.configuration,
                                   [&] { return services_.may_load(context, !kernel.has_waited.exchange(true)); });
  return choice.obstacle;
}

LiveBuffers Instrumentation::marked_buffers(const Launch& launch, ContextChecks& context) {
  const std::string what = "reads of global memory that nothing wrote";
  const std::shared_ptr<const BufferContents> contents = services_.buffer_contents();
  if (contents == nullptr) {
    remote_.gap(Gap{what + ", while several contexts run kernels", "check a run on one GPU", {}, "launch"});
    return nullptr;
  }
  const ContextChecks::Marked marked = context.with_bitmaps(contents, launch.stream);
  if (marked.has_run_short)
    remote_.gap(Gap{what + ", in buffers whose shadow did not fit on the device", "check a smaller problem"});
  return marked.buffers;
}

Obstacle Instrumentation::fill_parameter(LaunchCall& call, Loaded& kernel, const InstrumentedFunction::Choice& choice,
                                         LaunchCall::Replacement& replacement) {
  const Launch& launch = call.launch;
  QueueMemory* const graph_memory = call.graph_memory.get();
  const InstrumentedKernel& code = *kernel.source->code;
  const AccessLog* log =
      kernel.context->log([&](auto made) { services_.add_log(launch.stream.context, std::move(made)); });
  if (log == nullptr) return {"ran where the driver maps no host memory"};
  const std::span pointers = pointers_of(code, launch, call.memory);
  const std::span bounds = call.memory.take<Memory::Bounds>(pointers.size());
  replacement.ticket = services_.admit(launch, kernel.source->number, pointers, bounds);
  const std::span parameter = call.memory.take<std::uint8_t>(code.parameter_size);
  for (std::size_t index = 0; index < code.variables.size(); ++index) {
    store_at(parameter, code.variables[index].place, kernel.function->variables()[index]);
  }

  // A graph's nodes do not mark what they write, since each launch of a graph counts as a write of everything.
  const LiveBuffers marked =
      code.marks_global_writes && graph_memory == nullptr ? marked_buffers(launch, *kernel.context) : nullptr;
  replacement.marks_writes = marked != nullptr;
  const bool needs_table = fill_bounds(code, pointers, bounds, marked, parameter) || code.looks_up_buffers;
  const std::shared_ptr<QueueMemory> stream_memory =
      graph_memory == nullptr && (needs_table || code.needs_slots) ? kernel.context->memory_of(launch.stream) : nullptr;
  QueueMemory* memory = graph_memory != nullptr ? graph_memory : stream_memory.get();

  const Address no_buffer = log->device_address() + offsetof(abi::Log, no_buffer);
  abi::Launch header{reinterpret_cast<abi::Log*>(raw(log->device_address())), replacement.ticket,
                     reinterpret_cast<const abi::Buffer*>(raw(no_buffer)), 1};
  if (needs_table && !memory->give_table(header, marked != nullptr ? marked : services_.live_buffers(), launch.stream))
    return {"ran when the device had no memory left for checks"};
  // Nodes that run side by side may share their slots, so they get more than their own grid needs.
  const std::uint64_t blocks = launch.configuration.grid.volume();
  const std::uint64_t wanted =
      graph_memory != nullptr ? std::max<std::uint64_t>(saturating_multiply(blocks, 4), 64) : blocks;
  const auto slots =
      static_cast<std::uint32_t>(std::min({wanted, choice.resident_blocks, std::uint64_t{abi::Scratch::most_slots}}));
  if (code.needs_slots && (slots == 0 || !memory->give_scratch(header, slots, choice.shared_words, launch.stream))) {
    remote_.gap(Gap{"shared memory and barriers in kernels whose shadow did not fit on the device",
                    "check a run with fewer streams or blocks", display_name(*launch.kernel), "launch"});
  }
  store_at(parameter, 0, header);
  replacement.parameters = pointers_to(launch, call.memory, parameter.data());
  return {};
}

// A launch takes its ticket before it takes any memory, and is known to the session before that is settled.
void Instrumentation::reuse_retired(ContextChecks& context) {
  const std::uint64_t retired = context.blocks().retired_so_far();
  if (retired != 0 && services_.are_all_settled() && services_.has_finished(context.blocks().context()))
    context.blocks().reuse_before(retired);
}

std::optional<LaunchCall::Replacement> Instrumentation::replace(LaunchCall& call) {
  const Launch& launch = call.launch;
  const std::shared_ptr<Loaded> kernel = loaded(*launch.kernel, launch.stream.context);
  const Driver::InContext in_context(launch.stream.context);
  InstrumentedFunction::Choice choice;
  Obstacle obstacle = in_context ? choose_function(launch, *kernel, call.graph_memory.get(), choice)
                                 : Obstacle{"ran in a context that cuvet could not enter"};
  if (choice.function != nullptr) {
    reuse_retired(*kernel->context);
    LaunchCall::Replacement replacement{choice.function};
    obstacle = fill_parameter(call, *kernel, choice, replacement);
    if (!obstacle) return replacement;
    services_.settled(replacement.ticket);
  }
  const std::lock_guard lock(mutex_);
  kernel->obstacle = std::move(obstacle);
  return {};
}

void Instrumentation::set_obstacle(const Kernel& kernel, Handle context, Obstacle obstacle) {
  const std::shared_ptr<Loaded> entry = loaded(kernel, context);
  const std::lock_guard lock(mutex_);
  entry->obstacle = std::move(obstacle);
}

void Instrumentation::count_gaps(const Kernel& kernel, abi::Ticket ticket) {
  if (ticket != 0 ? !options_.thorough : !kernel.facts->has_ptx()) return;
  const std::lock_guard lock(mutex_);
  const auto found = by_kernel_.find(&kernel);
  if (found == by_kernel_.end()) return;  // its module has been unloaded
  Loaded& entry = *found->second.second;
  const std::string& reason = ticket != 0 ? entry.source->code->unchecked : entry.obstacle.words;
  if (ticket != 0 && reason.empty()) return;
  if (const auto known = entry.gaps.find(reason); known != entry.gaps.end()) return remote_.count(known->second);
  const std::string what =
      ticket != 0 ? reason : "accesses inside kernels that " + (reason.empty() ? "ran as built" : reason);
  const std::string remedy(ticket != 0 ? "" : entry.obstacle.remedy);
  entry.gaps[reason] = remote_.gap(Gap{what, remedy, display_name(kernel), "launch"});
}

std::shared_ptr<QueueMemory> Instrumentation::graph_memory(Handle executable, Handle context) {
  if (const std::lock_guard lock(mutex_); graph_memories_.contains(executable)) return graph_memories_.at(executable);
  return context_of(context)->new_graph_memory();
}

void Instrumentation::set_graph_memory(Handle executable, std::shared_ptr<QueueMemory> memory) {
  const std::lock_guard lock(mutex_);
  graph_memories_[executable] = std::move(memory);
}

void Instrumentation::graph_launch_begins(Handle executable, const Stream& stream) {
  std::shared_ptr<QueueMemory> memory;
  if (const std::lock_guard lock(mutex_); graph_memories_.contains(executable)) memory = graph_memories_.at(executable);
  if (memory != nullptr) memory->prepare_graph(memory->has_table() ? services_.live_buffers() : nullptr, stream);
}

void Instrumentation::buffer_freed(Address start) {
  std::vector<std::shared_ptr<ContextChecks>> contexts;
  if (const std::lock_guard lock(mutex_); options_.thorough) {
    for (const auto& [handle, context] : contexts_) contexts.push_back(context);
  }
  for (const std::shared_ptr<ContextChecks>& context : contexts) context->buffer_freed(start);
}

void Instrumentation::stream_destroyed(const Stream& stream) { context_of(stream.context)->stream_destroyed(stream); }

void Instrumentation::graph_destroyed(Handle executable) {
  const std::lock_guard lock(mutex_);
  graph_memories_.erase(executable);
}

bool Instrumentation::forget(Handle owner) {
  bool was_context = false;
  std::vector<std::pair<Handle, std::shared_ptr<Loaded>>> unloaded;
  {
    const std::lock_guard lock(mutex_);
    was_context = contexts_.erase(owner) != 0;
    std::erase_if(graph_memories_, [owner](const auto& entry) { return entry.second->context() == owner; });
    std::set<const Loaded*> gone;
    std::erase_if(loaded_, [&](const auto& entry) {
      const Handle context = std::get<0>(entry.first);
      if (entry.second->module == owner) unloaded.emplace_back(context, entry.second);
      return (context == owner || entry.second->module == owner) && gone.insert(entry.second.get()).second;
    });
    std::erase_if(by_kernel_, [&gone](const auto& entry) { return gone.contains(entry.second.second.get()); });
  }
  for (const auto& [context, kernel] : unloaded) {
    if (const Driver::InContext in_context(context); in_context && kernel->function) kernel->function->unload();
  }
  return was_context;
}

void Instrumentation::free_memory(Handle context, bool also_shadows) {
  const std::shared_ptr<ContextChecks> checks = context_of(context);
  if (also_shadows) checks->retire_shadows();
  const std::uint64_t retired = checks->blocks().retired_so_far();
  if (retired != 0 && services_.are_all_settled() && driver().wait_for_context() == CUDA_SUCCESS)
    checks->blocks().reuse_before(retired);
  checks->blocks().free_unused();
}

}  // namespace cuvet
