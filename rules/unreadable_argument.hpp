#pragma once

#include "rules/evidence.hpp"

namespace cuvet::rules {

// The launch call is about to read an argument from an address that holds nothing, and so to crash.
Verdict unreadable_argument(const event::ArgumentUnreadable& argument, const Evidence& evidence);

}  // namespace cuvet::rules
