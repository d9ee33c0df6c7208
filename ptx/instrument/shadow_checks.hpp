// The pass that keeps track of which bytes have been written, and finds uses of the others.
#pragma once

#include "ptx/instrument/bounds_tracker.hpp"
#include "ptx/instrument/synchronisation.hpp"

namespace cuvet::ptx::instrument {

// Returns what the module must declare for it.
std::string check_shadows(Rewriting& function, ModuleVariables& variables, BoundsTracker& bounds,
                          const Synchronisation& synchronisation);

}  // namespace cuvet::ptx::instrument
