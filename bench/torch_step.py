"""A training step so small that launches bound it. Prints the microseconds of one step; 0 steps is one operation."""

import sys
import time

import torch


def microseconds_per_step(steps: int) -> float:
    layers = [layer for _ in range(6) for layer in (torch.nn.Linear(64, 64), torch.nn.LayerNorm(64), torch.nn.GELU())]
    model = torch.nn.Sequential(*layers).cuda()
    optimiser = torch.optim.Adam(model.parameters())
    inputs = torch.randn(32, 64, device="cuda")

    def repeat(times: int) -> None:
        for _ in range(times):
            optimiser.zero_grad()
            model(inputs).square().mean().backward()
            optimiser.step()
        torch.cuda.synchronize()

    repeat(20)
    start = time.perf_counter()
    repeat(steps)
    return 1e6 * (time.perf_counter() - start) / steps


count = int(sys.argv[1])
print(microseconds_per_step(count) if count > 0 else torch.zeros(1, device="cuda").item(), flush=True)
sys.stdin.read()
