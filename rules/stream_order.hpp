// async-hazard, between the work of two streams.
#pragma once

#include "rules/conflict.hpp"
#include "rules/evidence.hpp"

namespace cuvet::rules {

// It blames the later call.
Finding missing_wait(const UnorderedPair& pair, const Conflict& conflict, const Evidence& evidence);

}  // namespace cuvet::rules
