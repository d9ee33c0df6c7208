// The pass that leaves a trace of each access to shared memory that may race.
#pragma once

#include "ptx/instrument/module_variables.hpp"
#include "ptx/instrument/phases.hpp"

namespace cuvet::ptx::instrument {

// Whether some threads may read an array of shared memory while others write it.
bool mixes_reads_and_writes(std::span<const Rewriting> functions, const Phases& phases);

void check_races(Rewriting& function, ModuleVariables& variables, const Phases& phases);

}  // namespace cuvet::ptx::instrument
