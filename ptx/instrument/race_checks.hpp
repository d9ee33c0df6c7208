// The pass that leaves a trace of each access to shared memory that may race.
#pragma once

#include "ptx/instrument/module_variables.hpp"
#include "ptx/instrument/phases.hpp"

namespace cuvet::ptx::instrument {

// Whether the kernel uses the traces of reads.
bool traces_reads(std::span<const Rewriting> functions, const Phases& phases);

void check_races(Rewriting& function, ModuleVariables& variables, const Phases& phases);

}  // namespace cuvet::ptx::instrument
