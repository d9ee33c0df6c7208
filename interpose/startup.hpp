// The beginning and the end of a watched process.
#pragma once

#include "common/options.hpp"
#include "common/paths.hpp"

namespace cuvet {

class Session;

// Both are read once, before the program can change its environment or its directory.
const Options& process_options();
const Installation& installation();

// Arranges that launches still running at exit are waited for, briefly, so that their faults are seen. Call it
// after the runtime has started: exit handlers run in reverse order, and the runtime's destroys the context.
[[gnu::cold]] void wait_for_launches_at_exit(Session& session);

}  // namespace cuvet
