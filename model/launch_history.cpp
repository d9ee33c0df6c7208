#include "model/launch_history.hpp"

#include <map>

namespace cuvet {

std::vector<const PastLaunch*> without_idle_nodes(const std::vector<const PastLaunch*>& launches) {
  std::map<const GraphProgress*, std::set<Handle>> idle;
  std::vector<const PastLaunch*> left;
  for (const PastLaunch* launch : launches) {
    const auto [nodes, is_new] = idle.try_emplace(launch->progress.get());
    if (is_new && launch->progress != nullptr) nodes->second = launch->progress->idle_nodes();
    if (!nodes->second.contains(launch->node)) left.push_back(launch);
  }
  return left.empty() ? launches : left;
}

void LaunchHistory::keep(const Kernel& kernel) {
  if (kernels_.size() == kernels_.capacity()) {
    std::erase_if(kernels_, [this](const auto& old) {
      if (old->last_launch + capacity <= newest_) old->last_launch = 0;
      return old->last_launch == 0;
    });
    kernels_.reserve(2 * kernels_.size());
  }
  kernels_.push_back(kernel.shared_from_this());
}

PastLaunch& LaunchHistory::add(const Launch& launch) {
  if (ring_.size() < capacity) {
    // Neither buffer ever moves, so that a rule can hold on to a launch.
    ring_.reserve(capacity);
    arguments_.reserve(argument_capacity);
    ring_.emplace_back();
  }
  if (launch.kernel->last_launch == 0) keep(*launch.kernel);
  launch.kernel->last_launch = ++newest_;

  // Arguments lie in one piece: skip the end of the buffer if they do not fit there.
  const Bytes size = launch.arguments.size();
  if (const Bytes left = argument_capacity - arguments_end_ % argument_capacity; size > left) arguments_end_ += left;
  const Bytes offset = arguments_end_ % argument_capacity;
  if (arguments_.size() < offset + size) arguments_.resize(offset + size);
  std::copy_n(launch.arguments.data(), size, arguments_.data() + offset);
  arguments_end_ += size;

  return at(newest_) = {.sequence = newest_,
                        .kernel = launch.kernel,
                        .configuration = launch.configuration,
                        .stream = launch.stream,
                        .stack = launch.call.stack,
                        .ticket = launch.ticket,
                        .arguments_at = arguments_end_ - size,
                        .argument_bytes = size};
}

Launch LaunchHistory::launch_of(const PastLaunch& past) const {
  Launch launch{{{}, Api::runtime, past.stack}, past.kernel, past.configuration, past.stream};
  if (arguments_end_ - past.arguments_at <= argument_capacity)
    launch.arguments = std::span(arguments_).subspan(past.arguments_at % argument_capacity, past.argument_bytes);
  return launch;
}

}  // namespace cuvet
