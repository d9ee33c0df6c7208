"""Gives a kernel host memory, from the framework that is named."""

import sys


def cupy():
    import cupy
    import numpy

    fill = cupy.RawKernel('extern "C" __global__ void fill(float* x) { x[threadIdx.x] = 1; }', "fill")
    on_host = numpy.zeros(32, numpy.float32)
    fill((1,), (32,), (numpy.uint64(on_host.ctypes.data),))  # cupy's mistake
    cupy.cuda.Device().synchronize()


def pytorch():
    import torch

    torch.ops.load_library(sys.argv[2])
    torch.zeros(1, device="cuda")
    torch.ops.planted.fill(torch.zeros(32))  # pytorch's mistake
    torch.cuda.synchronize()


globals()[sys.argv[1]]()
