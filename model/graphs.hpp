// What each executable graph will run, and where it was recorded.
#pragma once

#include <unordered_map>
#include <vector>

#include "model/events.hpp"

namespace cuvet {

// The launch that a node makes when its graph is launched. It borrows the node's kernel and arguments.
Launch launch_of(const GraphKernel& node, const GraphLaunch& graph);

class Graphs {
 public:
  // A launch or a copy was captured, or given to a node. Nodes are cloned, nested and edited in many ways, so a
  // recording is found again by what it does and not by its node.
  void record(const Launch& launch, Moment now);
  void record(const Copy& copy, Moment now);
  // 0 if the launch is not on record.
  [[nodiscard]] Moment recorded_when(const Launch& launch) const;
  // For the copy that has just been recorded.
  void keep_host_memory(const Copy& copy, KeptHostMemory source, KeptHostMemory target);

  void instantiate(Handle executable, GraphContents contents, StackId stack);
  // The executable takes the contents of a graph of the same shape, and keeps its own node handles.
  void update(Handle executable, GraphContents contents, StackId stack);
  void replace_node(Handle executable, Handle node, GraphContents contents, StackId stack);
  void enable_node(Handle executable, Handle node, bool enabled);
  void destroy(Handle executable) { executables_.erase(executable); }

  // Empty for a graph that no hook saw being instantiated.
  [[nodiscard]] const GraphContents& contents(Handle executable) const;

 private:
  // Where a top-level node's entries are in each list of the contents.
  struct Positions {
    std::vector<std::size_t> kernels, copies, recorded_events, awaited_events;
  };
  struct Executable {
    GraphContents contents;
    std::unordered_map<Handle, Positions> nodes = {};
  };

  void remember(std::size_t key, Recording recording);
  void find_recordings(GraphContents& contents, StackId fallback) const;

  std::unordered_map<std::size_t, Recording> recordings_;
  std::unordered_map<Handle, Executable> executables_;
};

}  // namespace cuvet
