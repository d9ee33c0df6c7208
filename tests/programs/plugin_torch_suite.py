"""A PyTorch user's suite for `pytest --cuvet`. No test waits for its kernel, and those named test_bad_* overrun."""

import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def fill(out, count: tl.constexpr):
    tl.store(out + tl.arange(0, count), 1.0)


def launch(elements):
    tensor = torch.empty(elements, device="cuda")
    fill[(1,)](tensor, 128)
    torch.cuda._sleep(100_000_000)
    fill[(1,)](tensor, 256)


def test_good_before():
    launch(256)


@pytest.mark.parametrize("elements", [200, 255])
def test_bad_kernel(elements):
    launch(elements)


def test_good_after():
    launch(256)
