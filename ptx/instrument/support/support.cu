// The functions that instrumented kernels call. The build compiles them to PTX, and each such kernel gets the ones
// that it uses pasted in.
#include "ptx/instrument/support/races.cuh"
#include "ptx/instrument/support/taints.cuh"
