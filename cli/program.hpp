// Finds the program to run, and makes sure that it can be watched.
#pragma once

#include <string>

#include "common/options.hpp"

namespace cuvet {

// The program cannot be started. The status is 126 or 127, as env has them.
struct CannotRun : UsageError {
  CannotRun(const std::string& message, int exit_status) : UsageError(message), status(exit_status) {}
  int status;
};

// Searches PATH as execvp does. Throws CannotRun.
std::string find_program(const std::string& name);

// Throws UsageError if the dynamic loader would not preload a library into the program, or a dry run cannot take it.
void require_checkable(const std::string& path, const Options& options);

}  // namespace cuvet
