#pragma once

#include "binary/device/cubin.hpp"

namespace cuvet {

// False only if the cubin's call graph shows that the kernel cannot reach an assert.
bool may_assert(const Cubin& cubin, std::string_view kernel);

}  // namespace cuvet
