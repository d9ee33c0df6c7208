#pragma once

#include "common/options.hpp"
#include "common/paths.hpp"

namespace cuvet {

// Runs `arguments` with libcuvet.so preloaded, and returns cuvet's exit status.
int run_checked(const Options& options, const Installation& installation, char** arguments);

}  // namespace cuvet
