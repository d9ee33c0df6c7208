// The stand-in for cuBLAS, whose real library cannot start without a driver.
#pragma once

#include <cstdint>

namespace cuvet::dryrun {

// As StandIn::call_cublas.
int call_cublas(const char* declaration, const std::uint64_t* arguments);

}  // namespace cuvet::dryrun
