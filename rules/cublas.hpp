// The checks of a cuBLAS call. They report under the rules that a kernel with the same accesses would break.
#pragma once

#include "model/cublas_call.hpp"
#include "rules/rules.hpp"

namespace cuvet::rules {

struct OperandFinding {
  Finding finding;
  const Freed* freed = nullptr;         // for dangling-pointer
  const Allocation* overrun = nullptr;  // for buffer-overflow
};

// At most one finding for each rule, since one mistake tends to spoil several operands.
std::vector<OperandFinding> cublas_operands(const cublas::RoutineCall& call, const Evidence& evidence);

// The argument for which cuBLAS refuses the call.
std::optional<Reason> cublas_refusal(const cublas::RoutineCall& call);

}  // namespace cuvet::rules
