"""The stand-in device itself."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from harness import ROOT, TESTS, line_of


@pytest.fixture
def scenarios(builder):
    return builder("programs/scenarios.cu", "-g")


@pytest.fixture
def expectations(cuvet, builder):
    """Runs one mode of stand_in.cu on two GPUs."""
    program = builder("programs/stand_in.cu", "-g", "-lineinfo")

    def run(mode, *options):
        return cuvet("--dry-run", "--device", "sm_90,sm_80", *options, program, mode)

    return run


def gap_with(run, words):
    (gap,) = [gap for gap in run.summary["gaps"] if words in gap]
    return gap


def test_says_that_kernels_execute(cuvet, scenarios):
    run = cuvet("--dry-run", scenarios, "correct")
    assert run.status == 0 and run.stderr.startswith("cuvet: dry run:"), run
    assert (run.summary["launches"], run.summary["executed_launches"], run.summary["gaps"]) == (1, 1, [])


@pytest.mark.skipif(not shutil.which("valgrind"), reason="no valgrind")
def test_runs_under_valgrind(cuvet, scenarios):
    run = cuvet("--dry-run", "valgrind", "-q", "--error-exitcode=9", scenarios, "correct")
    assert run.status == 0 and run.summary["executed_launches"] > 0, run


def test_light_executes_nothing_and_says_so(expectations):
    run = expectations("kernel_heap", "--light")
    assert run.status == 1 and "does not hold" in run.stderr, run
    assert gap_with(run, "did not execute") and (run.summary["launches"], run.summary["executed_launches"]) == (1, 0)


@pytest.mark.usefixtures("in_both_modes")
@pytest.mark.parametrize(
    "mode",
    "variables streams_of_devices peers stream_order waiting_kernels pools built_graphs captured_graphs linked_ptx "
    "cooperative_launch kernel_heap huge_memset".split(),
)
def test_behaves_as_a_device(expectations, mode):
    run = expectations(mode)
    assert (run.status, run.rules, run.summary["unmodelled"]) == (0, [], []), run
    assert run.summary["executed_launches"] >= run.summary["launches"] - (mode == "streams_of_devices"), run


@pytest.mark.parametrize("mode", ["sticky_faults", "without_peer_access", "asserts", "deadlocks"])
def test_faults_as_a_device(expectations, mode):
    run = expectations(mode)
    assert run.status == 66 and len(run.findings) == 1 and not re.search(r"^line \d+: ", run.stderr, re.M), run


def test_kernels_update_a_graphs_nodes(expectations):
    run = expectations("graphs_updated_by_kernels")
    assert (run.status, run.rules, run.summary["executed_launches"]) == (0, [], 3), run


def test_fresh_memory_passes_no_check_by_luck(expectations):
    run = expectations("fresh_memory")
    assert (run.status, set(run.rules)) == (0, set()), run


def test_printf_is_written_at_the_next_wait(expectations):
    said = [f"thread {thread} says 1.5 and hello" for thread in range(2)]
    assert expectations("prints").stdout.splitlines() == ["before the wait", *said, "after the wait"]


def test_a_failed_assert_is_printed_as_cuda_prints_it(expectations):
    line = line_of("programs/stand_in.cu", "assert(value")
    said = f"stand_in.cu:{line}: void insist(int): block: [0,0,0], thread: [0,0,0] Assertion `value > 0` failed.\n"
    assert said in expectations("asserts").stderr


def test_a_barrier_that_cannot_complete_is_named(expectations):
    line = line_of("programs/stand_in.cu", "// one barrier")
    (finding,) = expectations("deadlocks").findings
    assert (finding["rule"], finding["message"]) == ("hang", "kernel `two_barriers` can never finish")
    assert finding["device"]["stack"][0]["line"] == line


def test_a_launch_out_of_scope_is_skipped_and_named(expectations):
    run = expectations("samples_a_texture")
    gap = gap_with(run, "unproven")
    assert run.status == 0 and "`tex" in gap and "sample" in gap and "2 launches" in gap, run
    assert (run.summary["launches"], run.summary["executed_launches"]) == (3, 1)


def test_a_kernel_with_no_ptx_is_skipped_and_named(cuvet, builder):
    program = builder(ROOT / "examples/blur.cu", "-arch=compute_90", "-code=sm_90")
    assert "-lineinfo" in gap_with(cuvet("--dry-run", program), "no PTX that it can read")


def test_the_budget_ends_a_launch_and_skips_later_ones(expectations):
    run = expectations("runs_for_ever", "--execution-budget", "1")
    gap = gap_with(run, "--execution-budget")
    assert run.status == 0 and "never_ends" in gap and "2 launches" in gap and "\r" not in run.stderr, run
    assert run.summary["executed_launches"] == 0


def test_a_long_launch_shows_its_progress_on_a_terminal(cuvet, builder):
    terminal, other_end = os.openpty()
    program = builder("programs/stand_in.cu", "-g", "-lineinfo")
    command = [cuvet.program, "--dry-run", "--execution-budget", "0", program, "runs_for_ever"]
    with subprocess.Popen(command, stderr=other_end) as process:
        os.close(other_end)
        shown = b""
        while b"never_ends: 0 of 1 block in" not in shown:
            shown += os.read(terminal, 4096)
        process.terminate()
    os.close(terminal)


def test_a_fork_and_an_exit_are_safe_while_a_kernel_runs(expectations):
    run = expectations("forks_and_exits_while_running")
    assert run.status == 0 and gap_with(run, "still running"), run


def test_each_device_has_the_limits_of_its_compute_capability(cuvet, builder):
    program = builder("programs/stand_in.cu", "-g", "-lineinfo")
    run = cuvet("--dry-run", "--device", "sm_87,sm_103,sm_110,sm_121", program, "lists_devices")
    limits = ["sm_87 1536 16 163", "sm_103 2048 32 227", "sm_110 1536 24 227", "sm_121 1536 24 99"]
    assert run.stdout.splitlines() == limits, run


def test_code_for_one_architecture_is_refused_on_others(cuvet, builder):
    program = builder(ROOT / "examples/blur.cu", "-arch=compute_90a", "-code=sm_90a,compute_90a")
    assert "cudaErrorNoKernelImageForDevice" in cuvet("--dry-run", "--device", "sm_100", program).stderr
    assert "cudaErrorNoKernelImageForDevice" not in cuvet("--dry-run", "--device", "sm_90", program).stderr


def test_the_stand_in_shows_one_symbol_and_needs_only_the_c_library(cuvet):
    library = cuvet.prefix / "lib/cuvet/libcuvet-stand-in.so"
    assert cuvet.execute(["nm", "-D", "--defined-only", "-j", library]).stdout.split() == ["cuvet_stand_in"]
    needed = re.findall(r"NEEDED.*\[(.*)\]", cuvet.execute(["readelf", "-d", library]).stdout)
    assert set(needed) <= {"libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2"}


def test_runs_under_a_limit_on_address_space(cuvet, scenarios):
    run = cuvet("--dry-run", "sh", "-c", f"ulimit -v 8000000; exec {scenarios} round_trip")
    assert (run.status, run.rules) == (0, []), run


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
    run = cuvet("--dry-run", builder("programs/uses_curand.cu"))
    assert run.status == 1 and "libcurand" in " ".join(run.summary["unmodelled"]) and not run.findings, run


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
    run = cuvet(
        "--dry-run", sys.executable, "-c", f"import ctypes; ctypes.CDLL('{plug_in}').run_scenario(b'oversized')"
    )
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


def test_the_mended_demo_computes_its_pixel(cuvet, builder, tmp_path):
    source = tmp_path / "mended.cu"
    source.write_text(cuvet.execute(["sed", "-f", ROOT / "examples/mend_blur.sed", ROOT / "examples/blur.cu"]).stdout)
    run = cuvet("--dry-run", builder(source))
    assert (run.status, run.stdout) == (0, "first pixel: 2 (it should be 2)\n"), run


def test_a_launch_that_runtime_12_refuses_by_itself_gets_its_arithmetic(cuvet, builder):
    (finding,) = cuvet("--dry-run", builder("programs/scenarios.cu", "-g"), "oversized_in_runtime_12").findings
    assert finding["rule"] == "launch-limit" and "<<<(3, 2, 1), (40, 48, 1)>>>" in finding["details"][0]
    assert finding["details"][1].startswith("40 x 48 = 1,920 threads, over the 1,024 of a block")
