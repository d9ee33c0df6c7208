#pragma once

#include "model/graphs.hpp"
#include "model/memory.hpp"
#include "model/timeline.hpp"

namespace cuvet {

// What is known about the program. Events change it; rules only read it.
struct Model {
  Memory memory;
  Timeline timeline;
  Graphs graphs;
};

}  // namespace cuvet
