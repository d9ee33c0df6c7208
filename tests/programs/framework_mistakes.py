"""Mistakes made from frameworks, picked by name."""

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


def pools():
    import cupy
    import torch

    fill = cupy.RawKernel('extern "C" __global__ void fill(float* out) { out[threadIdx.x] = 1; }', "fill")
    tensor = torch.empty(100, device="cuda")
    pointer = cupy.uint64(tensor.data_ptr())
    fill((1,), (101,), (pointer,))  # past a tensor
    fill((1,), (11,), (cupy.empty(10, cupy.float32),))  # past an array
    del tensor
    fill((1,), (100,), (pointer,))  # a freed tensor

    x, index = torch.ones(100, device="cuda", requires_grad=True), torch.arange(50, device="cuda")
    loss = x.gather(0, index).sum()
    index.data.add_(60)
    loss.backward()  # the backward pass
    torch.cuda.synchronize()


def graph():
    import torch

    table = torch.nn.Embedding(100, 64).cuda()
    good, bad = (torch.arange(32, device="cuda") for _ in range(2))

    def step():
        total = table(good)
        total = total + table(bad)  # the node that asserts
        return total + table(good)

    step()
    with torch.cuda.graph(recorded := torch.cuda.CUDAGraph()):
        step()
    recorded.replay()
    bad += 90
    recorded.replay()
    torch.cuda.synchronize()


globals()[sys.argv[1]]()
