// Packs the taints of a function's registers into few slots, since the device reserves a kernel's local memory for
// every thread that it can hold.
#pragma once

#include "ptx/instrument/taint_script.hpp"

namespace cuvet::ptx::instrument {

// The slot of each Holder. `steps` are in the order of their blocks.
std::vector<Index> slots_for(const Body& body, std::span<const Step> steps);

}  // namespace cuvet::ptx::instrument
