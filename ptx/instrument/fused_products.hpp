// Keeps a kernel's floating-point results as they are natively.
//
// A `mul` and an `add` without a rounding mode may be fused, and then round once. The driver's compiler fuses a product
// that only additions of its own basic block use, and a check that branches ends the block. So such a product is
// computed again beside each addition that a check has parted from it.
#pragma once

#include "ptx/instrument/rewriting.hpp"

namespace cuvet::ptx::instrument {

// Comes after every pass that adds a branch.
void keep_products_fused(Rewriting& function);

}  // namespace cuvet::ptx::instrument
