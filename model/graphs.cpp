#include "model/graphs.hpp"

#include <algorithm>

namespace cuvet {
namespace {

constexpr std::size_t max_recordings = 100'000;

std::size_t key_of(const Kernel& kernel, std::span<const std::uint8_t> arguments) {
  const std::hash<std::string_view> hash;
  return hash(kernel.mangled_name) * 31 + hash({reinterpret_cast<const char*>(arguments.data()), arguments.size()});
}

}  // namespace

void Graphs::record(const Launch& launch, Moment now) {
  if (recordings_.size() >= max_recordings) recordings_.clear();
  recordings_[key_of(*launch.kernel, launch.arguments)] = {launch.call.stack, now};
}

void Graphs::find_recordings(std::vector<GraphKernel>& kernels, StackId fallback) const {
  for (GraphKernel& entry : kernels) {
    const auto found = recordings_.find(key_of(*entry.kernel, entry.arguments));
    std::tie(entry.recorded_at, entry.recorded_when) =
        found != recordings_.end() ? found->second : std::pair(fallback, Moment{0});
  }
}

void Graphs::instantiate(Handle executable, std::vector<GraphKernel> kernels, StackId stack) {
  find_recordings(kernels, stack);
  executables_[executable] = std::move(kernels);
}

void Graphs::update(Handle executable, std::vector<GraphKernel> kernels, StackId stack) {
  const std::vector<GraphKernel>& old = executables_[executable];
  if (old.size() != kernels.size()) kernels.clear();  // which node is which cannot be told: know nothing
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    kernels[i].node = old[i].node;
    kernels[i].enabled = old[i].enabled;
  }
  instantiate(executable, std::move(kernels), stack);
}

void Graphs::replace_node(Handle executable, Handle node, std::vector<GraphKernel> kernels, StackId stack) {
  find_recordings(kernels, stack);
  std::vector<GraphKernel>& all = executables_[executable];
  auto next = kernels.begin();
  for (GraphKernel& entry : all) {
    if (entry.node != node || next == kernels.end()) continue;
    next->node = node;
    next->enabled = entry.enabled;
    entry = std::move(*next++);
  }
  // The node is inside a child graph, so some kernel now has arguments that are not the ones on record.
  if (next != kernels.end()) all.clear();
}

void Graphs::enable_node(Handle executable, Handle node, bool enabled) {
  for (GraphKernel& entry : executables_[executable]) {
    if (entry.node == node) entry.enabled = enabled;
  }
}

std::span<const GraphKernel> Graphs::kernels(Handle executable) const {
  const auto found = executables_.find(executable);
  return found == executables_.end() ? std::span<const GraphKernel>() : found->second;
}

}  // namespace cuvet
