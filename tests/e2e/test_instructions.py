"""The instruction forms of tests/execute, as ptxas and the dry run's driver see them."""

import subprocess

import pytest
from harness import CUDA_LIBRARIES, TESTS

RECORDED = TESTS / "execute/forms/h100.txt"


@pytest.fixture
def recorder(prefix):
    program = prefix / "tests/execute/instruction_recorder"
    if not program.exists():
        pytest.skip("the prefix is not a build tree")
    return program


def test_every_form_is_valid_ptx(recorder, tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(CUDA_LIBRARIES / "stubs/libcuda.so")
    with open(tmp_path / "forms.ptx", "w") as text:
        subprocess.run([recorder, "--ptx"], stdout=text, env={"LD_LIBRARY_PATH": str(tmp_path)}, check=True)
    subprocess.run(["ptxas", "-arch=sm_90", "-O0", "forms.ptx", "-o", "forms.cubin"], cwd=tmp_path, check=True)


def test_a_dry_run_gives_every_form_the_results_recorded_on_a_gpu(cuvet, recorder):
    run = cuvet("--dry-run", recorder)
    assert (run.status, run.rules) == (0, []), run.stderr[-2000:]
    assert run.stdout.splitlines() == RECORDED.read_text().splitlines()
    assert run.summary["executed_launches"] == len(run.stdout.splitlines()) > 1000
