"""The benchmark's tools do what its figures assume. Nothing here is timed."""

import sys

from harness import CUDA_LIBRARIES, ROOT, TESTS


def test_cuvet_sees_no_call_while_its_hooks_are_out_and_every_call_once_they_are_back(cuvet, builder, tmp_path):
    # The toolkit's stub fails every call. A dry run will not do: its stand-in has no functions to switch to.
    (tmp_path / "libcuda.so.1").symlink_to(CUDA_LIBRARIES / "stubs/libcuda.so")
    plugin = builder("programs/plugin.cu", "-g", "-cudart", "shared")
    script = TESTS / "programs/switches_hooks.py"
    run = cuvet(sys.executable, "-B", script, plugin, PYTHONPATH=ROOT / "bench", LD_LIBRARY_PATH=tmp_path)
    assert run.summary["calls"] == 2 * 101, run  # an allocation and a launch each time
    assert {"malloc", "free", "cudaMalloc", "cuLaunchKernel"} <= set(run.stdout.split()), run
