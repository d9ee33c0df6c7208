"""A user's pytest suite, in which every test passes."""

import os
import subprocess

import pytest


def test_good():
    subprocess.run([os.environ["APP"], "correct"], check=True, capture_output=True)


@pytest.mark.parametrize("size", ["small", "large"])
def test_bad(size):
    subprocess.run([os.environ["APP"], "oversized"], check=True, capture_output=True)
