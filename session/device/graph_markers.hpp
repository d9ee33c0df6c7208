// Markers between the nodes of an executable graph, which tell the node that faulted or hangs.
//
// Each is a kernel, because a node that only writes a value makes the driver queue all the nodes one by one. That is
// twice as slow, and a launch of the graph may then wait for room in the queue.
//
// A marker goes only on an edge that is the one way out of a node and the one way into the next. Taking such an edge
// out and putting it back cannot change the order of a node's dependencies, by which the driver pairs the nodes of an
// update. The markers along one path of such edges share a word, and a root of cuvet's own resets them all.
#pragma once

#include "model/graph_progress.hpp"
#include "session/device/driver.hpp"
#include "session/device/mapped_memory.hpp"

namespace cuvet {

class GraphMarkers final : public GraphProgress {
 public:
  // The words of one context, which its graphs take in turn. A value names its graph, so a word may be given out again.
  struct Words {
    static constexpr std::size_t count = 16384, most_of_a_graph = 256;

    std::shared_ptr<const MappedMemory> memory;
    const std::uint64_t* first = nullptr;
  };

  // The markers' kernel in the current context, or null. Loading it waits for running kernels.
  static CUfunction load_kernel();

  GraphMarkers(GraphShape shape, CUfunction kernel, Words words);

  [[nodiscard]] std::set<Handle> idle_nodes() const override;

  // While one lives, a graph of the program's has the markers.
  class Inserted {
   public:
    // `shape` is that of `graph`, which the executable is about to be made from or updated with.
    Inserted(GraphMarkers& markers, CUgraph graph, const GraphShape& shape);
    Inserted(const Inserted&) = delete;
    Inserted& operator=(const Inserted&) = delete;
    ~Inserted();

    // False if the graph has no edge for a marker, or the driver refused one.
    explicit operator bool() const { return !added_.empty(); }
    // The executable has taken the graph.
    void keep() const;
    // Makes the report of a failed update speak of the program's nodes.
    void hide_in(CUgraphExecUpdateResult& result, CUgraphNode& node, CUgraphNode* from) const;

   private:
    struct Added {
      CUgraphNode marker, before, after;  // `before` is null for the root
    };

    // Its marker says of each of `count` paths that so many of its nodes have finished.
    CUgraphNode add(CUgraphNode before, CUgraphNode after, std::size_t path, std::size_t count, std::size_t finished);
    bool insert(const GraphShape& shape);
    void remove();

    GraphMarkers& markers_;
    CUgraph graph_;
    const std::vector<GraphShape::Path> paths_;
    std::vector<Added> added_;
    std::vector<CUgraphNode> sources_, targets_;  // of the edges that were taken out
  };

 private:
  [[nodiscard]] const std::uint64_t& word_of(std::size_t path) const { return words_.first[first_word_ + path]; }

  const GraphShape shape_;
  const std::vector<GraphShape::Path> paths_;
  CUfunction kernel_;
  const Words words_;
  const std::uint32_t number_;
  const std::size_t first_word_;
  std::atomic<bool> is_reordered_ = false;  // by an update with a graph whose nodes were added in another order
};

}  // namespace cuvet
