"""What each group of cuvet's hooks adds to the step of torch_step.py. Run it under cuvet.

Processes differ from each other by as much as a group costs. So this one takes turns between the groups, a few steps at
a time, and compares each with the steps of the same turn that had no hooks at all.
"""

import argparse
import random
import re
import statistics
import sys
import time

import torch
from hook_switch import Pointer, find_pointers, switch
from torch_step import set_up

# A function belongs to the first that matches.
GROUPS = {
    "heap": "(?!_*cu).*",
    "launches": ".*(LaunchKernel|CallConfiguration).*",
    "queries": "cuda(GetDevice|GetLastError|PeekAtLastError)|cuCtxGet(Current|Device)|cuDevicePrimaryCtxGetState",
    "copies and the rest": ".*",
}
WARM_STEPS = 300  # by then cuvet knows every stack, and its ring of launches is full
SETTLING_STEPS, TIMED_STEPS = 2, 5


def group_of(pointer: Pointer) -> str:
    return next(group for group, names in GROUPS.items() if re.fullmatch(names, pointer.name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=300)
    turns = parser.parse_args().turns
    if turns < 1:
        parser.error("--turns must be at least 1")
    model, optimiser, inputs = set_up()

    def median_step(steps: int) -> float:
        times = []
        for _ in range(SETTLING_STEPS + steps):
            start = time.perf_counter()
            optimiser.zero_grad()
            model(inputs).square().mean().backward()
            optimiser.step()
            times.append(time.perf_counter() - start)
        return statistics.median(times[SETTLING_STEPS:])

    median_step(WARM_STEPS)
    try:
        pointers = find_pointers()
    except LookupError as error:
        sys.exit(f"{error}: run this under cuvet, with a PyTorch built for CUDA")
    variants = {group: [p for p in pointers if group_of(p) == group] for group in GROUPS}
    variants |= {"all": pointers, "none": []}

    seconds: dict[str, list[float]] = {name: [] for name in variants}
    for _ in range(turns):
        for name in random.sample(list(variants), len(variants)):
            switch(pointers, hooked=False)
            switch(variants[name], hooked=True)
            seconds[name].append(median_step(TIMED_STEPS))
        torch.cuda.synchronize()
    switch(pointers, hooked=True)

    for name, ours in seconds.items():
        ratio = statistics.median(a / b for a, b in zip(ours, seconds["none"], strict=True))
        print(f"{name:<22}{1e6 * statistics.median(ours):>8.0f} us{ratio:>8.3f}x")


if __name__ == "__main__":
    main()
