#include "model/graphs.hpp"

#include <numeric>

namespace cuvet {
namespace {

std::size_t key_of(const Kernel& kernel, const Configuration& shape, std::span<const std::uint8_t> arguments) {
  const std::size_t code = mix(std::hash<std::string>()(kernel.mangled_name), static_cast<std::size_t>(kernel.image));
  return mix(mix(code, mix(shape.grid.volume(), shape.block.volume())), hash_of(arguments));
}

std::size_t key_of(const Copy& copy) {
  return mix(mix(1, raw(copy.to.address)), copy.from ? raw(copy.from->address) : 0);
}

// False if they differ in number, so that which entry is which cannot be told.
template <class Entry>
bool replace_entries(std::vector<Entry>& entries, const std::vector<std::size_t>& positions,
                     std::vector<Entry>& fresh) {
  if (positions.size() != fresh.size()) return false;
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    Entry& entry = entries[positions[i]];
    fresh[i].node = entry.node;
    if constexpr (requires { entry.enabled; }) fresh[i].enabled = entry.enabled;
    entry = std::move(fresh[i]);
  }
  return true;
}

// Some node now does something other than what is on record.
void distrust(GraphContents& contents) {
  for (GraphKernel& kernel : contents.kernels) kernel.device_updatable = true;
  for (GraphCopy& copy : contents.copies) copy.copy = {};
  for (GraphEvent& event : contents.recorded_events) event.event = Handle::none;
  for (GraphEvent& event : contents.awaited_events) event.event = Handle::none;
  contents.signals = contents.waits_for_unknown = true;
}

void replace_contents(GraphContents& contents, const auto& positions, GraphContents& fresh) {
  ++contents.changes;
  contents.runs_host_function = contents.runs_host_function || fresh.runs_host_function;
  contents.signals = contents.signals || fresh.signals;
  contents.waits_for_unknown = contents.waits_for_unknown || fresh.waits_for_unknown;
  if (!replace_entries(contents.kernels, positions.kernels, fresh.kernels) ||
      !replace_entries(contents.copies, positions.copies, fresh.copies) ||
      !replace_entries(contents.recorded_events, positions.recorded_events, fresh.recorded_events) ||
      !replace_entries(contents.awaited_events, positions.awaited_events, fresh.awaited_events))
    distrust(contents);
}

std::vector<std::size_t> every_position(const auto& entries) {
  std::vector<std::size_t> positions(entries.size());
  std::iota(positions.begin(), positions.end(), std::size_t{0});
  return positions;
}

}  // namespace

Launch launch_of(const GraphKernel& node, const GraphLaunch& graph) {
  Launch launch{
      {graph.call.name, graph.call.api, node.recorded.stack}, node.kernel.get(), node.configuration, graph.stream};
  if (!node.device_updatable) launch.arguments = node.arguments;
  launch.ticket = node.ticket;
  return launch;
}

void Graphs::remember(std::size_t key, Recording recording) {
  constexpr std::size_t max_recordings = 100'000;
  if (recordings_.size() >= max_recordings) recordings_.clear();
  recordings_[key] = std::move(recording);
}

void Graphs::record(const Launch& launch, Moment now) {
  remember(key_of(*launch.kernel, launch.configuration, launch.arguments), {launch.call.stack, now});
}

void Graphs::record(const Copy& copy, Moment now) { remember(key_of(copy), {copy.call.stack, now}); }

Moment Graphs::recorded_when(const Launch& launch) const {
  const auto found = recordings_.find(key_of(*launch.kernel, launch.configuration, launch.arguments));
  return found != recordings_.end() ? found->second.when : 0;
}

void Graphs::keep_host_memory(const Copy& copy, KeptHostMemory source, KeptHostMemory target) {
  const auto found = recordings_.find(key_of(copy));
  if (found == recordings_.end()) return;
  found->second.source = std::move(source);
  found->second.target = std::move(target);
}

void Graphs::find_recordings(GraphContents& contents, StackId fallback) const {
  const auto find = [&](std::size_t key) {
    const auto found = recordings_.find(key);
    return found != recordings_.end() ? found->second : Recording{fallback};
  };
  for (GraphKernel& entry : contents.kernels)
    entry.recorded = find(key_of(*entry.kernel, entry.configuration, entry.arguments));
  for (GraphCopy& entry : contents.copies) entry.recorded = find(key_of(entry.copy));
}

void Graphs::instantiate(Handle executable, GraphContents contents, StackId stack) {
  find_recordings(contents, stack);
  Executable& made = executables_[executable] = {std::move(contents)};
  const auto index = [&made](const auto& entries, std::vector<std::size_t> Positions::*list) {
    for (std::size_t i = 0; i < entries.size(); ++i) (made.nodes[entries[i].node].*list).push_back(i);
  };
  index(made.contents.kernels, &Positions::kernels);
  index(made.contents.copies, &Positions::copies);
  index(made.contents.recorded_events, &Positions::recorded_events);
  index(made.contents.awaited_events, &Positions::awaited_events);
}

void Graphs::update(Handle executable, GraphContents contents, StackId stack) {
  find_recordings(contents, stack);
  GraphContents& old = executables_[executable].contents;
  replace_contents(old,
                   Positions{every_position(old.kernels), every_position(old.copies),
                             every_position(old.recorded_events), every_position(old.awaited_events)},
                   contents);
}

// A node inside a child graph has no positions of its own, so a change to it leaves the graph unknown.
void Graphs::replace_node(Handle executable, Handle node, GraphContents contents, StackId stack) {
  find_recordings(contents, stack);
  Executable& old = executables_[executable];
  replace_contents(old.contents, old.nodes[node], contents);
}

void Graphs::enable_node(Handle executable, Handle node, bool enabled) {
  Executable& graph = executables_[executable];
  const Positions& positions = graph.nodes[node];
  for (const std::size_t i : positions.kernels) graph.contents.kernels[i].enabled = enabled;
  for (const std::size_t i : positions.copies) graph.contents.copies[i].enabled = enabled;
  if (positions.kernels.empty() && positions.copies.empty()) distrust(graph.contents);
}

const GraphContents& Graphs::contents(Handle executable) const {
  static const auto* const nothing = new GraphContents;  // graphs are launched from destructors too
  const auto found = executables_.find(executable);
  return found != executables_.end() ? found->second.contents : *nothing;
}

}  // namespace cuvet
