#include "session/device/graph_markers.hpp"

namespace cuvet {
namespace {

constexpr const char* marker_ptx = R"(.version 6.3
.target sm_50
.address_size 64
.visible .entry cuvet_marker(.param .u64 words, .param .u64 value) {
  .reg .b32 index;
  .reg .b64 at, word;
  ld.param.u64 at, [words];
  ld.param.u64 word, [value];
  mov.u32 index, %tid.x;
  mad.wide.u32 at, index, 8, at;
  st.volatile.u64 [at], word;
  ret;
}
)";

std::atomic<std::uint32_t> marked_graphs = 0;
std::atomic<std::size_t> words_taken = 0;

std::vector<GraphShape::Path> marked_paths(const GraphShape& shape) {
  constexpr std::size_t most = GraphMarkers::Words::most_of_a_graph;
  std::vector<GraphShape::Path> paths = shape.paths();
  std::ranges::stable_sort(paths, std::greater(), &GraphShape::Path::size);
  // Which of two equally long paths comes first depends on the order of the nodes, so both are marked or neither is.
  const std::size_t too_short = paths.size() > most ? paths[most].size() : 0;
  std::erase_if(paths, [too_short](const GraphShape::Path& path) { return path.size() <= too_short; });
  return paths;
}

}  // namespace

CUfunction GraphMarkers::load_kernel() {
  const Driver::Relaxed relaxed;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  const bool is_loaded = driver().load_module(&module, marker_ptx, 0, nullptr, nullptr) == CUDA_SUCCESS &&
                         driver().module_function(&kernel, module, "cuvet_marker") == CUDA_SUCCESS;
  return is_loaded ? kernel : nullptr;
}

GraphMarkers::GraphMarkers(GraphShape shape, CUfunction kernel, Words words)
    : shape_(std::move(shape)),
      paths_(marked_paths(shape_)),
      kernel_(kernel),
      words_(std::move(words)),
      number_(++marked_graphs),
      first_word_(words_taken.fetch_add(paths_.size()) % (Words::count - Words::most_of_a_graph)) {}

std::set<Handle> GraphMarkers::idle_nodes() const {
  std::vector<Handle> finished, not_begun;
  for (std::size_t i = 0; i < paths_.size() && !is_reordered_; ++i) {
    const std::uint64_t value = __atomic_load_n(&word_of(i), __ATOMIC_ACQUIRE);
    const std::size_t passed = static_cast<std::uint32_t>(value);
    const GraphShape::Path& path = paths_[i];
    if (value >> 32 != number_ || passed >= path.size()) continue;
    if (passed > 0) finished.push_back(shape_.nodes[path[passed - 1]]);
    if (passed + 1 < path.size()) not_begun.push_back(shape_.nodes[path[passed + 1]]);
  }
  std::set<Handle> idle = shape_.with_ancestors(std::move(finished));
  idle.merge(shape_.with_descendants(std::move(not_begun)));
  return idle;
}

GraphMarkers::Inserted::Inserted(GraphMarkers& markers, CUgraph graph, const GraphShape& shape)
    : markers_(markers), graph_(graph), paths_(marked_paths(shape)) {
  if (!paths_.empty() && !insert(shape)) remove();
}

GraphMarkers::Inserted::~Inserted() { remove(); }

CUgraphNode GraphMarkers::Inserted::add(CUgraphNode before, CUgraphNode after, std::size_t path, std::size_t count,
                                        std::size_t finished) {
  Address words = markers_.words_.memory->on_device(&markers_.word_of(path));
  std::uint64_t value = std::uint64_t{markers_.number_} << 32 | finished;
  std::array<void*, 2> arguments = {&words, &value};
  CUDA_KERNEL_NODE_PARAMS node{};
  node.func = markers_.kernel_;
  node.gridDimX = node.gridDimY = node.gridDimZ = node.blockDimY = node.blockDimZ = 1;
  node.blockDimX = static_cast<unsigned>(count);
  node.kernelParams = arguments.data();
  CUgraphNode marker = nullptr;
  if (driver().add_kernel_node(&marker, graph_, &before, before != nullptr ? 1 : 0, &node) != CUDA_SUCCESS)
    return nullptr;
  added_.push_back({marker, before, after});
  return marker;
}

bool GraphMarkers::Inserted::insert(const GraphShape& shape) {
  const auto node_at = [&shape](std::size_t position) { return to_driver<CUgraphNode>(shape.nodes[position]); };
  const auto connect = [this](CUgraphNode from, CUgraphNode to) {
    return from != nullptr && driver().add_edges(graph_, &from, &to, nullptr, 1) == CUDA_SUCCESS;
  };
  for (std::size_t path = 0; path < paths_.size(); ++path) {
    for (std::size_t i = 1; i < paths_[path].size(); ++i) {
      CUgraphNode before = node_at(paths_[path][i - 1]), after = node_at(paths_[path][i]);
      // This comes first, because a graph that allocates refuses it, and would not let a marker be removed either.
      if (driver().remove_edges(graph_, &before, &after, nullptr, 1) != CUDA_SUCCESS) return false;
      sources_.push_back(before);
      targets_.push_back(after);
      if (!connect(add(before, after, path, 1, i), after)) return false;
    }
  }
  const std::vector<Handle> roots = shape.roots();
  CUgraphNode reset = add(nullptr, to_driver<CUgraphNode>(roots.at(0)), 0, paths_.size(), 0);
  return std::ranges::all_of(roots, [&](Handle root) { return connect(reset, to_driver<CUgraphNode>(root)); });
}

void GraphMarkers::Inserted::remove() {
  for (; !added_.empty(); added_.pop_back()) driver().destroy_node(added_.back().marker);
  if (!sources_.empty()) driver().add_edges(graph_, sources_.data(), targets_.data(), nullptr, sources_.size());
  sources_.clear();
  targets_.clear();
}

void GraphMarkers::Inserted::keep() const {
  if (paths_ != markers_.paths_) markers_.is_reordered_ = true;
}

void GraphMarkers::Inserted::hide_in(CUgraphExecUpdateResult& result, CUgraphNode& node, CUgraphNode* from) const {
  for (const Added& added : added_) {
    if (from != nullptr && *from == added.marker) *from = added.before;
    if (node != added.marker) continue;
    // Graphs of one shape get the same markers.
    node = added.after;
    result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
  }
}

}  // namespace cuvet
