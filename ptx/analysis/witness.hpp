// Looks among all the threads of a launch for one that accesses given bytes.
#pragma once

#include "ptx/analysis/rehearsed_thread.hpp"

namespace cuvet::ptx {

// The accesses to the sought bytes of a thread that makes some. The search is a guess, which assumes that addresses
// rise with the threads' positions, but what it finds is certain. `last` is the position of the grid's last thread.
Rehearsal find_witness(const RehearsedLaunch& launch, const RehearsedThread::Position& last,
                       const SoughtAccess& sought);

}  // namespace cuvet::ptx
