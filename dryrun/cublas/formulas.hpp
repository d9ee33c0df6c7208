// What each family of cuBLAS's routines computes.
#pragma once

#include "dryrun/cublas/operands.hpp"

namespace cuvet::dryrun::blas {

using Formula = void (*)(Operands&);

// Null for a family that the stand-in does not compute.
Formula formula_of(std::string_view family);

}  // namespace cuvet::dryrun::blas
