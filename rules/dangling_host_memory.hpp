// dangling-pointer, for the host memory that a graph's copy was recorded with.
#pragma once

#include "rules/evidence.hpp"

namespace cuvet::rules {

// `replay` is the graph's launch.
Verdict dangling_host_memory(const GraphCopy& node, const Call& replay, const Evidence& evidence);

}  // namespace cuvet::rules
