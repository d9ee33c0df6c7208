#include "model/graph_shape.hpp"

#include <gmock/gmock.h>

namespace cuvet {
namespace {

// Node 1 forks into 2 and 4, and node 6 joins 3 and 5.
GraphShape diamond_with_a_tail() {
  GraphShape shape;
  for (unsigned node = 0; node < 8; ++node) shape.nodes.push_back(Handle{node});
  for (const auto& [from, to] : {std::pair(0U, 1U), {1, 2}, {2, 3}, {1, 4}, {4, 5}, {3, 6}, {5, 6}, {6, 7}})
    shape.edges.push_back({Handle{from}, Handle{to}});
  return shape;
}

TEST(GraphShapes, PathsEndAtForksJoinsAndPartialEdges) {
  using Paths = std::vector<GraphShape::Path>;
  GraphShape shape = diamond_with_a_tail();
  EXPECT_EQ(shape.paths(), (Paths{{0, 1}, {2, 3}, {4, 5}, {6, 7}}));
  shape.edges[2].is_full = false;
  EXPECT_EQ(shape.paths(), (Paths{{0, 1}, {4, 5}, {6, 7}}));
}

TEST(GraphShapes, ABranchIsNeitherBeforeNorAfterItsSibling) {
  const GraphShape shape = diamond_with_a_tail();
  EXPECT_EQ(shape.roots(), std::vector{Handle{0}});
  EXPECT_EQ(shape.with_ancestors({Handle{4}}), (std::set{Handle{0}, Handle{1}, Handle{4}}));
  EXPECT_EQ(shape.with_descendants({Handle{3}}), (std::set{Handle{3}, Handle{6}, Handle{7}}));
}

TEST(GraphShapes, AChainIsOnePath) {
  GraphShape shape{{Handle{1}, Handle{2}, Handle{3}}, {{Handle{3}, Handle{1}}}};
  EXPECT_FALSE(shape.is_chain());
  shape.edges.push_back({Handle{3}, Handle{2}});
  EXPECT_FALSE(shape.is_chain());
  shape.edges.back().from = Handle{1};
  EXPECT_TRUE(shape.is_chain());
}

}  // namespace
}  // namespace cuvet
