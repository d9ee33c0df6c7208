// The pass that follows a thread from its start to its end, through block barriers and warp functions. It checks that
// threads meet at the same barrier, and that a warp function's mask holds its caller.
#pragma once

#include "model/instrumented_taints.hpp"
#include "ptx/instrument/phases.hpp"
#include "ptx/instrument/synchronisation.hpp"

namespace cuvet::ptx::instrument {

// Has each block take a slot. It comes before the passes that use the slot.
void begin_block(Rewriting& kernel, abi::SlotUse use);

void check_barriers(Rewriting& function, const Synchronisation& synchronisation, const Phases& phases);

}  // namespace cuvet::ptx::instrument
