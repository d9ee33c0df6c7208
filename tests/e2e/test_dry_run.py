"""The stand-in device itself."""

import signal
import sys

import pytest
from harness import ROOT, TESTS


@pytest.fixture
def scenarios(builder):
    return builder("programs/scenarios.cu", "-g")


def test_says_that_kernels_did_not_execute(cuvet, scenarios):
    run = cuvet("--dry-run", scenarios, "correct")
    assert run.status == 0 and run.stderr.startswith("cuvet: dry run:"), run
    assert "did not execute" in run.summary["gaps"][0] and run.summary["launches"] == 1


def test_is_never_chosen_silently(cuvet, scenarios):
    if cuvet("--doctor").status == 0:
        pytest.skip("this machine has a GPU")
    run = cuvet(scenarios, "correct")
    assert run.status == 1 and "--dry-run" in run.stderr


def test_copies_move_bytes(cuvet, scenarios):
    assert cuvet("--dry-run", scenarios, "round_trip").status == 0


def test_device_addresses_fault_on_the_host(cuvet, scenarios):
    assert cuvet("--dry-run", scenarios, "reads_device_memory").status == 128 + signal.SIGSEGV


def test_the_device_is_the_newest_that_the_binary_has_code_for(cuvet, scenarios):
    assert cuvet("--dry-run", scenarios, "prints_device").stdout == "sm_90\n"
    assert cuvet("--dry-run", "--device", "SM_120", scenarios, "prints_device").stdout == "sm_120\n"


def test_a_binary_with_no_code_for_the_device_fails_as_it_would_there(cuvet, scenarios):
    run = cuvet("--dry-run", "--device", "sm_75", scenarios, "correct")
    assert run.rules == ["unchecked-error"] and "cudaErrorNoKernelImageForDevice" in run.stderr


def test_the_device_picks_the_limits(cuvet, builder):
    program = builder("programs/scenarios.cu", "-g", "-arch=sm_75")
    assert cuvet("--dry-run", "--device", "sm_80", program, "opts_in_to_96k").rules == []
    on_t4 = cuvet("--dry-run", program, "opts_in_to_96k")
    assert "launch-limit" in on_t4.rules and "over the 65,536 of a block" in on_t4.stderr


def test_an_unmodelled_call_is_refused_and_named(cuvet, scenarios):
    run = cuvet("--dry-run", scenarios, "uses_an_array")
    assert (run.stdout, run.rules) == ("cudaErrorNotSupported\n", [])
    assert run.summary["unmodelled"] == ["cudaMallocArray"]


def test_a_library_that_cannot_work_is_named(cuvet, builder):
    run = cuvet("--dry-run", builder("programs/uses_cublas.cu"))
    assert run.status == 1 and "libcublas" in " ".join(run.summary["unmodelled"]) and not run.findings, run


def test_thrust_and_cub_run(cuvet, builder):
    run = cuvet("--dry-run", builder("programs/thrust_and_cub.cu", "-g"))
    assert (run.status, run.rules, run.summary["unmodelled"]) == (0, [], []), run
    assert run.summary["launches"] >= 4


def test_a_stripped_static_program_is_told_how_to_build(cuvet, builder):
    program = builder("programs/scenarios.cu", "-Xlinker", "-s")
    run = cuvet("--dry-run", program, "correct")
    assert run.status == 125 and "-cudart shared" in run.stderr
    assert "-cudart shared" in cuvet("--dry-run", "sh", "-c", f"{program} correct").stderr


def test_a_static_runtime_in_a_plug_in_is_redirected(cuvet, builder):
    plug_in = builder("programs/scenarios.cu", "-g", "-shared", "-Xcompiler", "-fPIC")
    run = cuvet("--dry-run", sys.executable, "-c", f"import ctypes; ctypes.CDLL('{plug_in}').run_scenario(b'oversized')")
    assert run.rules == ["launch-limit"], run


def test_can_judge_by_findings_alone(cuvet, scenarios):
    assert cuvet("--dry-run", scenarios, "then_fail").status == 3
    assert cuvet("--dry-run", "--ignore-program-status", scenarios, "then_fail").status == 66
    assert cuvet("--dry-run", "--ignore-program-status", "false").status == 0
    assert cuvet("--dry-run", "--ignore-program-status", "no-such-program").status == 127


def test_returns_the_codes_recorded_on_a_gpu(cuvet, builder):
    run = cuvet("--dry-run", builder("programs/return_codes.cu"))
    assert run.stdout.splitlines() == (TESTS / "programs/return_codes.txt").read_text().splitlines()


def test_the_demo_shows_its_three_mistakes(cuvet, builder):
    run = cuvet("--dry-run", builder(ROOT / "examples/blur.cu", "-g"))
    assert run.status == 66 and sorted(run.rules) == ["copy-overflow", "host-pointer", "launch-limit"], run


def test_a_launch_that_runtime_12_refuses_by_itself_gets_its_arithmetic(cuvet, builder):
    (finding,) = cuvet("--dry-run", builder("programs/scenarios.cu", "-g"), "oversized_in_runtime_12").findings
    assert finding["rule"] == "launch-limit" and "<<<(3, 2, 1), (40, 48, 1)>>>" in finding["details"][0]
    assert finding["details"][1].startswith("40 x 48 = 1,920 threads, over the 1,024 of a block")
