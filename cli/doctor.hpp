#pragma once

#include "common/paths.hpp"

namespace cuvet {

bool has_driver();

// Prints what this machine offers and what will be checked. Returns whether programs can be checked on a GPU.
bool run_doctor(const Installation& installation);

}  // namespace cuvet
