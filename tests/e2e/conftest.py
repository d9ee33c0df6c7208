import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "process_behaviour")

from harness import Builder, Cuvet  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--prefix", required=True, type=Path, help="holds bin/cuvet and lib/libcuvet.so")
    parser.addoption("--programs", required=True, type=Path, help="where compiled test programs are kept")


@pytest.fixture(scope="session")
def prefix(request):
    return request.config.getoption("--prefix").resolve()


@pytest.fixture(scope="session")
def builder(request):
    return Builder(request.config.getoption("--programs").resolve())


@pytest.fixture
def cuvet(prefix, tmp_path):
    return Cuvet(prefix, tmp_path)


@pytest.fixture(scope="session")
def gpu(prefix):
    if subprocess.run([prefix / "bin/cuvet", "--doctor"], capture_output=True).returncode != 0:
        pytest.skip("no GPU")
