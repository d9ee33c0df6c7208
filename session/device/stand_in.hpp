// The dry run's driver and runtime, which are a library of their own. Call these only in a dry run.
#pragma once

#include <string_view>

#include "common/stand_in_interface.hpp"
#include "model/progress.hpp"

namespace cuvet {

class Session;

// Loads the library on first use. A process that cannot load it ends, since none of its CUDA calls could work.
const dryrun::StandIn& stand_in();

// Makes the empty libcuda.so.1 loadable, and redirects the program's static runtime.
void start_dry_run();

// Tells the session what the stand-in has executed and left undone since the last time. Returns the number of
// launches that it skipped.
std::uint64_t report_dry_run(Session& session);

// As the stand-in's functions.
std::optional<ExecutingLaunch> oldest_executing_launch();
std::optional<ExecutingLaunch> take_deadlocked_launch();

// Defined in interpose/, for the stand-in to jump to and to hand out.
void* exported_hook(std::string_view name);
void* looked_up_hook(std::string_view name);

}  // namespace cuvet
