"""Keeps every step's result until the device is full. The argument is the framework."""

import sys

if sys.argv[1] == "torch":
    import torch

    def make(size):
        return torch.empty(size, dtype=torch.uint8, device="cuda")

    total = torch.cuda.mem_get_info()[1]
else:
    import cupy

    def make(size):
        return cupy.empty(size, dtype=cupy.uint8)

    total = cupy.cuda.runtime.memGetInfo()[1]

weights = make(32 << 20)
history = []
for step in range(6):
    history.append(make(64 << 20))  # holds
make(total - (1 << 20))  # fails
