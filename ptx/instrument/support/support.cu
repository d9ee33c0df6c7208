// The functions that instrumented kernels call. The build compiles them to PTX, and each such kernel gets the ones
// that it uses pasted in.
//
// A function marked __noinline__ is called, and must call no other: all of them keep their return address in one
// register. Its arguments fill at most ten registers, since it preserves the rest. The other functions are inlined,
// take arguments of 32 or 64 bits, return 64-bit words, and have no local memory.
#include "ptx/instrument/support/races.cuh"
#include "ptx/instrument/support/taints.cuh"
