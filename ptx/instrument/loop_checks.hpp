// Lifts checks out of a loop of one basic block, which the driver's compiler can then unroll as it does the original.
//
// An address that is the same in each turn is checked once. One that moves by a fixed step is tested for the first
// and the last turn. Only if that fails does the thread walk through the addresses, to find the first that is wrong.
#pragma once

#include "ptx/instrument/group_check.hpp"

namespace cuvet::ptx::instrument {

// Returns the checks that stay in the block: all of them if it is no loop.
std::vector<GroupCheck*> lift_checks(Rewriting& function, ModuleVariables& variables, const Ranges& ranges,
                                     const Block& block, const BlockAssignments& assignments,
                                     const std::vector<GroupCheck*>& checks);

}  // namespace cuvet::ptx::instrument
