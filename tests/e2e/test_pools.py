"""Tensors, backward passes and run-time compilers, in a dry run with stand-ins for PyTorch and CuPy."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import TESTS, line_of

SCRIPT = TESTS / "programs/pools.py"


@pytest.fixture
def pools(cuvet, builder, tmp_path):
    folder = tmp_path / "site-packages/torch"
    (folder / "cupy/cuda").mkdir(parents=True)
    shutil.copy(builder("programs/pytorch_stand_in.cu"), folder / "libc10_cuda.so")
    (folder / "cupy/cuda/memory.so").write_bytes((cuvet.prefix / "lib/cuvet/dry-run/libcuda.so.1").read_bytes())

    def run(mode, *flags):
        command = [*flags, "--dry-run", "--device", "sm_90", sys.executable, SCRIPT, folder, mode]
        return cuvet(*command, CUPY_CACHE_DIR=tmp_path / "cache")

    run.library = folder / "libc10_cuda.so"
    return run


def has_line(part, marker):
    return (SCRIPT.name, line_of(SCRIPT, marker)) in [(Path(f["file"] or "").name, f["line"]) for f in part["stack"]]


def note(finding, words):
    (found,) = [note for note in finding["notes"] if words in note["message"]]
    return found


@pytest.mark.parametrize("flags", [[], ["--light"], ["--thorough"]], ids=str)
def test_an_overrun_names_the_tensors_size_and_line(pools, flags):
    run = pools("overrun", *flags)
    assert (run.status, run.rules) == (66, ["buffer-overflow"]) and has_line(run.findings[0], "# overruns"), run
    assert has_line(note(run.findings[0], "the tensor was allocated here, 400 bytes"), "# made")
    assert len(run.stderr.splitlines()) <= 40
    assert ("reads of tensors and arrays that nothing wrote" in run.stderr) == ("--thorough" in flags)


def test_a_view_has_its_storages_bounds(pools):
    run = pools("view")
    assert run.rules == ["buffer-overflow"] and has_line(run.findings[0], "# leaves the storage"), run


def test_a_freed_tensor_dangles(pools):
    run = pools("freed")
    assert run.rules == ["dangling-pointer"] and has_line(run.findings[0], "# dangles"), run
    assert has_line(note(run.findings[0], "PyTorch freed it here"), "# freed")


def test_each_node_of_a_graph_has_the_tensors_that_it_was_recorded_with(pools):
    run = pools("graph")
    assert run.rules == ["buffer-overflow"] and has_line(run.findings[0], "# recorded"), run
    assert has_line(note(run.findings[0], "allocated here, 40 bytes"), "# the graph's second")


@pytest.mark.parametrize("mode", ["overrun", "other_layout"])
def test_an_unknown_allocator_is_named_and_accuses_nothing(pools, mode):
    if mode == "overrun":
        subprocess.run(["strip", "--strip-symbol=*record_trace*", "--wildcard", pools.library], check=True)
    run = pools(mode)
    assert run.rules == [] and "this build of PyTorch's allocator is not known" in run.stderr, run


def test_a_backward_pass_names_its_node_and_its_caller(pools):
    run = pools("backward")
    assert (run.stdout, run.rules) == ("-1\n3\n", ["device-fault"]) and has_line(run.findings[0], "# the pass"), run
    assert "the backward pass's node GatherBackward0" in run.stderr, run


def test_an_array_that_any_thread_makes_has_bounds(pools, tmp_path):
    run = pools("cupy")
    assert (run.stdout, run.rules) == (f"{tmp_path}/cache/cuvet\n", ["buffer-overflow"]), run
    assert has_line(note(run.findings[0], "the array was allocated here, 400 bytes"), "# the array")


def test_an_unknown_cupy_is_named(pools):
    run = pools("other_cupy")
    assert (run.status, run.rules) == (0, []) and "this build of CuPy's pool is not known" in run.stderr, run


@pytest.mark.parametrize("mode", ["nvrtc_looked_up", "nvrtc_linked"])
def test_machine_code_from_nvrtc_is_instrumented_and_has_lines(pools, mode):
    run = pools(mode)
    assert run.rules == ["buffer-overflow"] and run.summary["instrumented_launches"] == 1, run
    place = run.findings[0]["device"]["stack"][0]
    assert (Path(place["file"]).name, place["line"]) == ("put.cu", 2)


def test_a_launch_that_lacks_an_argument_names_the_kernel(pools):
    run = pools("too_few_arguments")
    assert run.rules == ["invalid-pointer"] and "kernel `put` has no value for parameter 2 of 2" in run.stderr, run
    assert "(8 bytes, 4 bytes)" in run.stderr
