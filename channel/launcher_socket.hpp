// The socket on which helpers send their records to the launcher, one JSON line each. A helper first sends the
// watched process's id on a line of its own. The launcher answers every line with one byte, so that a report is on
// the screen before the program goes on.
#pragma once

#include <string>

#include "common/process.hpp"

namespace cuvet {

// Both return an invalid descriptor on failure, with errno set.
Descriptor listen_in(const std::string& folder);
Descriptor connect_in(const std::string& folder);

}  // namespace cuvet
