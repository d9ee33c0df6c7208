"""What only the real driver, CUPTI and libraries can show."""

import importlib.util
import sys

import pytest
from harness import TESTS

pytestmark = pytest.mark.usefixtures("gpu")


def test_the_stand_in_returns_what_the_driver_does(cuvet, builder):
    program = builder("programs/return_codes.cu")
    real = cuvet.execute([program]).stdout.splitlines()
    assert len(real) >= 60
    assert cuvet("--dry-run", "--device", "sm_90", program).stdout.splitlines() == real
    assert cuvet(program).stdout.splitlines() == real


def test_a_stripped_static_runtime_is_seen_through_cupti(cuvet, builder):
    program = builder("programs/scenarios.cu", "-Xlinker", "-s")
    run = cuvet(program, "oversized")
    assert (run.status, run.rules, run.summary["gaps"]) == (66, ["launch-limit"], []), run
    assert cuvet(program, "handles").rules == []


def test_without_cupti_the_driver_checks_go_on(cuvet, builder):
    run = cuvet("--cupti", "no", builder("programs/scenarios.cu", "-g"), "oversized")
    assert [(f["rule"], f["level"]) for f in run.findings] == [("launch-limit", "warning")]
    assert "--cupti is off" in run.summary["gaps"][0]


@pytest.mark.parametrize("source", ["thrust_and_cub.cu", "uses_cublas.cu"])
def test_libraries_run_without_a_finding(cuvet, builder, source):
    run = cuvet(builder(f"programs/{source}", "-g"))
    assert (run.status, run.rules) == (0, []), run


@pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="no PyTorch")
@pytest.mark.usefixtures("in_both_modes")
def test_pytorch_trains_and_its_profiler_counts_the_same_launches(cuvet):
    run = cuvet(sys.executable, TESTS / "programs/torch_step.py", "--profile")
    assert (run.status, run.rules) == (0, []), run
    assert sum(s["launches"] for s in run.of_type("summary")) == int(run.stdout) > 0
