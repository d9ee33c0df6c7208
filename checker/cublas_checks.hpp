// Calls of cuBLAS's routines.
#pragma once

#include "checker/state.hpp"
#include "model/cublas_call.hpp"

namespace cuvet {

// Operands are judged before the call, since a bad one may crash the program or fault.
void before_cublas(const cublas::RoutineCall& call, CheckerState& state, ThreadState& thread);
void after_cublas(const cublas::RoutineCall& call, int result, CheckerState& state, ThreadState& thread);

}  // namespace cuvet
