// The most recent launches, with their arguments.
#pragma once

#include <vector>

#include "model/tensors.hpp"

namespace cuvet {

struct PastLaunch {
  Sequence sequence = 0;
  const Kernel* kernel = nullptr;
  Configuration configuration;
  Stream stream;
  StackId stack = StackId::none;         // the launch, or where a graph's node was recorded
  StackId graph_launch = StackId::none;  // set for a graph's node
  FindingId finding = FindingId::none;   // of the launch's findings, the likeliest to cause a fault
  bool is_first = false;                 // from its call site
  Moment when = 0;
  Moment recorded_when = 0;  // of a graph's node
  Handle node{};             // the same, as in GraphKernel
  std::shared_ptr<const GraphProgress> progress = {};
  std::uint64_t ticket = 0;
  std::uint64_t arguments_at = 0;
  Bytes argument_bytes = 0;

  [[nodiscard]] Viewpoint viewpoint() const {
    return {when, graph_launch != StackId::none ? std::optional(recorded_when) : std::nullopt};
  }
};

// Leaves out the nodes of graphs that markers show not to be running, unless that would leave no launch.
std::vector<const PastLaunch*> without_idle_nodes(const std::vector<const PastLaunch*>& launches);

class LaunchHistory {
 public:
  static constexpr std::size_t capacity = 16384;
  static constexpr std::size_t argument_capacity = std::size_t{4} << 20;

  PastLaunch& add(const Launch& launch);

  [[nodiscard]] Sequence newest() const { return newest_; }
  [[nodiscard]] Sequence oldest() const { return newest_ + 1 - ring_.size(); }
  [[nodiscard]] bool holds(Sequence sequence) const { return sequence >= oldest() && sequence <= newest_; }
  [[nodiscard]] PastLaunch& at(Sequence sequence) { return ring_[(sequence - 1) % capacity]; }
  [[nodiscard]] const PastLaunch& at(Sequence sequence) const { return ring_[(sequence - 1) % capacity]; }

  // Its arguments are empty once newer launches have overwritten them.
  [[nodiscard]] Launch launch_of(const PastLaunch& past) const;

 private:
  void keep(const Kernel& kernel);

  Sequence newest_ = 0;
  std::vector<PastLaunch> ring_;
  Blob arguments_;
  std::uint64_t arguments_end_ = 0;
  // The kernels in the ring. A share for each launch would cost two locked instructions.
  std::vector<std::shared_ptr<const Kernel>> kernels_;
};

}  // namespace cuvet
