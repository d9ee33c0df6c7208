// Kernels that can and cannot reach an assert.
#include <cassert>
#include <cstdio>

__device__ __noinline__ void insist(int value) { assert(value == 0); }
__device__ void (*chosen)(int) = insist;

extern "C" __global__ void direct(int value) { assert(value == 0); }
extern "C" __global__ void nested(int value) { insist(value); }
extern "C" __global__ void indirect(int value) { chosen(value); }
extern "C" __global__ void prints(int value) { printf("%d", value); }
