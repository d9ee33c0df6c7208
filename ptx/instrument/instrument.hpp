// Rewrites one kernel, with all that it calls, into a module of its own in which every access is checked.
#pragma once

#include "model/instrumented_kernel.hpp"
#include "ptx/program.hpp"

namespace cuvet::ptx::instrument {

// `thorough` adds the checks of races, barriers and uninitialised reads. The names in the result are mangled. `slots`
// say where the driver puts the arguments, which is not where PTX does if one is aligned to more than 16 bytes.
InstrumentedKernel instrument(const Program& program, std::string_view kernel, bool thorough = false,
                              std::span<const Slot> slots = {});

}  // namespace cuvet::ptx::instrument
