"""Programs and tools that were not written for cuvet. Each is skipped where it is not installed."""

import importlib.metadata
import importlib.util
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import CUDA_LIBRARIES, TESTS, Cuvet, line_of

pytestmark = pytest.mark.usefixtures("gpu")
MISTAKES = TESTS / "programs/framework_mistakes.py"


def folder_of(package):
    return Path((importlib.util.find_spec(package) or pytest.skip(f"no {package}")).origin).parent


def kernel_counter(builder):
    toolkit = CUDA_LIBRARIES.parent
    folders = [toolkit, toolkit / "extras/CUPTI"]
    return builder(
        "programs/kernel_counter.cpp",
        *(f for d in folders for f in (f"-I{d}/include", f"-L{d}/lib64", f"-Wl,-rpath={d}/lib64")),
    )


def torch_extension(builder, monkeypatch):
    monkeypatch.setenv("CPATH", str(folder_of("torch") / "include"))
    monkeypatch.setenv("LIBRARY_PATH", str(folder_of("torch") / "lib"))
    return builder(
        "programs/torch_extension.cu", "-g", f"-DBUILT_FOR={importlib.metadata.version('torch').split('+')[0]}"
    )


@pytest.mark.parametrize(
    "name, package, allocator",
    [
        ("torch_compile", "torch", ""),
        ("torch_compile_with_graphs", "torch", ""),
        ("hugging_face", "transformers", ""),
        ("numba", "numba_cuda", ""),
        ("pytorch", "torch", ""),
        ("pytorch", "torch", "expandable_segments:True"),
        ("jax", "jax", ""),
        ("cupy", "cupy", ""),
        ("triton", "triton", ""),
    ],
)
def test_same_results_no_finding_and_cuptis_count(prefix, builder, tmp_path, name, package, allocator):
    folder_of(package)
    command = [sys.executable, TESTS / "programs/frameworks.py", name]
    counter = kernel_counter(builder)

    def run(mode):
        (tmp_path / mode).mkdir()
        cuvet = Cuvet(prefix, tmp_path / mode)
        cuvet.variables = {
            "PYTORCH_CUDA_ALLOC_CONF": allocator,
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
            "NCCL_SOCKET_IFNAME": "lo",
        }
        if mode == "native":
            return cuvet.execute(command)
        flags = ["--thorough"] if mode == "thorough" else []
        return cuvet(*flags, *command, CUDA_INJECTION64_PATH=counter, KERNEL_COUNT=tmp_path / mode / "count")

    native, default, thorough = ThreadPoolExecutor().map(run, ["native", "default", "thorough"])
    print(native, default, thorough, sep="\n")
    assert native.status == 0 and native.stdout
    for mode, checked in {"default": default, "thorough": thorough}.items():
        assert (checked.status, checked.stdout, checked.rules) == (0, native.stdout, [])
        assert "checking is off" not in checked.stderr and "is not known" not in checked.stderr
        counted = max(map(int, (tmp_path / mode / "count").read_text().split()))
        assert sum(summary["launches"] for summary in checked.of_type("summary")) == counted > 0


def places(finding):
    return [(Path(frame["file"]).name, frame["line"]) for frame in finding["stack"] if frame["file"]]


@pytest.mark.usefixtures("in_both_modes")
def test_a_mistake_in_a_cupy_raw_kernel(cuvet):
    folder_of("cupy")
    run = cuvet(sys.executable, MISTAKES, "cupy")
    print(run)
    assert run.status != 0 and run.rules == ["host-pointer"]
    assert (MISTAKES.name, line_of(MISTAKES, "# cupy's")) in places(run.findings[0])
    assert "--> framework_mistakes.py" in run.stderr


@pytest.mark.usefixtures("in_both_modes")
def test_a_mistake_in_a_pytorch_extension(cuvet, builder, monkeypatch):
    run = cuvet(sys.executable, MISTAKES, "pytorch", torch_extension(builder, monkeypatch))
    print(run)
    assert run.status != 0 and run.rules == ["host-pointer"]
    found = places(run.findings[0])
    assert found[0] == ("torch_extension.cu", line_of("programs/torch_extension.cu", "the extension's launch"))
    assert (MISTAKES.name, line_of(MISTAKES, "# pytorch's")) in found


@pytest.mark.parametrize("allocator", ["", "expandable_segments:True"])
def test_tensors_arrays_and_a_backward_pass(cuvet, allocator):
    folder_of("torch"), folder_of("cupy")
    run = cuvet(sys.executable, MISTAKES, "pools", PYTORCH_CUDA_ALLOC_CONF=allocator)
    print(run)
    expected = [
        ("buffer-overflow", "# past a tensor"),
        ("buffer-overflow", "# past an array"),
        ("dangling-pointer", "# a freed tensor"),
        ("device-fault", "# the backward pass"),
    ]
    assert run.rules == [rule for rule, _ in expected]
    for finding, (_, marker) in zip(run.findings, expected):
        assert (MISTAKES.name, line_of(MISTAKES, marker)) in places(finding)
    assert "the tensor was allocated here, 400 bytes" in run.stderr and "node GatherBackward0" in run.stderr


def test_an_assert_in_a_graph_names_its_node(cuvet):
    folder_of("torch")
    run = cuvet(sys.executable, MISTAKES, "graph")
    print(run)
    assert run.rules == ["device-fault"] and run.findings[0]["kernel"]
    assert (MISTAKES.name, line_of(MISTAKES, "# the node that asserts")) in places(run.findings[0])


@pytest.mark.parametrize("flags", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_the_wheels_plugin_fails_the_test_whose_kernel_runs_late(cuvet, flags):
    folder_of("cuvet"), folder_of("triton"), folder_of("xdist")
    shutil.copy(TESTS / "programs/plugin_torch_suite.py", cuvet.folder / "test_suite.py")
    run = cuvet.execute([sys.executable, "-m", "pytest", "--cuvet", "-rf", *flags])
    print(run)
    failed = re.findall(r"^FAILED test_suite.py::(\S+)", run.stdout, re.M)
    assert run.status == 1 and sorted(failed) == ["test_bad_kernel[200]", "test_bad_kernel[255]"]
    assert len(re.findall(r"^error\[buffer-overflow\]", run.stdout, re.M)) == 2


def test_inside_torchrun(cuvet, builder):
    folder_of("torch")
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        "--no-python",
    ]
    checked = [cuvet.program, "--fail-on", "never", "--json", cuvet.report]
    run = cuvet.execute([*torchrun, *checked, builder("programs/scenarios.cu", "-g"), "oversized"])
    assert run.status == 0 and sorted(finding["rank"] for finding in run.findings) == [0, 1], run


@pytest.mark.parametrize("runtime", [[], ["-cudart", "shared"]], ids=["static", "shared"])
@pytest.mark.parametrize("cuvet_first", [True, False], ids=["outside", "inside"])
@pytest.mark.parametrize(
    "tool, its_own_words",
    [
        (["compute-sanitizer"], "Program hit cudaErrorInvalidValue"),
        (["ncu", "--clock-control", "none", "--section", "LaunchStats"], "Launch Statistics"),
    ],
    ids=["compute-sanitizer", "ncu"],
)
@pytest.mark.usefixtures("in_both_modes")
def test_beside_another_tool(cuvet, builder, tool, its_own_words, cuvet_first, runtime):
    shutil.which(tool[0]) or pytest.skip(f"no {tool[0]}")
    program = [builder("programs/scenarios.cu", "-g", *runtime), "ends_with_a_failed_launch"]
    checker = [cuvet.program, "--fail-on", "never", "--json", cuvet.report]
    run = cuvet.execute([*checker, *tool, *program] if cuvet_first else [*tool, *checker, *program], seconds=60)
    print(run)
    assert run.status == 0 and its_own_words in run.stdout
    found_or_says_why_not(run, runtime)


@pytest.mark.parametrize("runtime", [[], ["-cudart", "shared"]], ids=["static", "shared"])
@pytest.mark.usefixtures("in_both_modes")
def test_under_cuda_gdb(cuvet, builder, runtime):
    shutil.which("cuda-gdb") or pytest.skip("no cuda-gdb")
    program = [builder("programs/scenarios.cu", "-g", *runtime), "ends_with_a_failed_launch"]
    run = cuvet("cuda-gdb", "-nx", "-batch", "-ex", "run", "--args", *program)
    print(run)
    assert "exited normally" in run.stdout
    found_or_says_why_not(run, runtime)


def found_or_says_why_not(run, shared_runtime):
    """The other tool has CUPTI, without which cuvet cannot tell whether a static runtime's error was fetched."""
    (finding,) = run.findings
    assert (finding["rule"], finding["level"]) == ("launch-limit", "error" if shared_runtime else "warning")
    assert finding["stack"][0]["line"] == line_of("programs/scenarios.cu", "// refused, and the last")
    assert run.summary["launches"] == 2
    assert any("CUPTI" in gap for gap in run.summary["gaps"]) != bool(shared_runtime)
