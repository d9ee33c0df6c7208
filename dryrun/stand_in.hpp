// The dry run, as interpose/ sees it: a driver and a runtime that need no GPU.
//
// The hooks call these functions in place of the real ones. The stand-in runtime reaches the stand-in driver through
// cuvet's own exports, as the real one does, so the same taps and rules do the checking.
#pragma once

#include <string_view>

namespace cuvet::dryrun {

// Null for a function that is not modelled. A name has no _ptds or _ptsz suffix.
void* function_named(std::string_view name);

// Stands for every function that is not modelled.
int unsupported_driver_call();
int unsupported_runtime_call();

// Makes the empty libcuda.so.1 loadable, and redirects the static runtimes of the files loaded so far.
void start();

}  // namespace cuvet::dryrun
