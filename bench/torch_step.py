"""A training step so small that launches bound it, timed as timing.hpp does. 0 steps is one operation.

With `one-core` before the count, all threads share a core once they are warm. That takes out the time that they need to
wake each other, and most of the noise.
"""

import os
import sys
import time

import torch


def set_up() -> tuple[torch.nn.Module, torch.optim.Optimizer, torch.Tensor]:
    layers = [layer for _ in range(6) for layer in (torch.nn.Linear(64, 64), torch.nn.LayerNorm(64), torch.nn.GELU())]
    model = torch.nn.Sequential(*layers).cuda()
    return model, torch.optim.Adam(model.parameters()), torch.randn(32, 64, device="cuda")


def train(steps: int) -> None:
    model, optimiser, inputs = set_up()
    while True:
        start = time.perf_counter()
        for _ in range(steps):
            optimiser.zero_grad()
            model(inputs).square().mean().backward()
            optimiser.step()
        torch.cuda.synchronize()
        took = time.perf_counter() - start
        if "one-core" in sys.argv:
            for thread in os.listdir("/proc/self/task"):
                os.sched_setaffinity(int(thread), [max(os.sched_getaffinity(0))])
        print(1e6 * took / steps, flush=True)
        if not sys.stdin.readline():
            return


if __name__ == "__main__":
    count = int(sys.argv[-1])
    if count > 0:
        train(count)
    else:
        print(torch.zeros(1, device="cuda").item())
