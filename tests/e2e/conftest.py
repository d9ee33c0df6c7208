import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "launch_behaviour", "process_behaviour", "suite_behaviour")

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


@pytest.fixture(params=["default", "thorough"])
def in_both_modes(cuvet, request):
    if request.param == "thorough":
        cuvet.variables["CUVET_THOROUGH"] = "1"


@pytest.fixture(scope="session")
def packages(prefix, tmp_path_factory):
    if not (prefix / "CPackConfig.cmake").exists():
        pytest.skip("the prefix is not a build tree")
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run(["cpack", "--config", prefix / "CPackConfig.cmake", "-B", folder], check=True, capture_output=True)
    return folder


@pytest.fixture(scope="session")
def installed(prefix, request, tmp_path_factory):
    """cuvet as a user has it: the .tar.gz, unpacked under a path with a space, unless the prefix is installed."""
    if not (prefix / "CPackConfig.cmake").exists():
        return prefix
    (archive,) = request.getfixturevalue("packages").glob("*.tar.gz")
    folder = tmp_path_factory.mktemp("unpacked") / "my tools"
    folder.mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", folder, "--strip-components=1"], check=True)
    return folder


@pytest.fixture(scope="session")
def gpu(prefix):
    if subprocess.run([prefix / "bin/cuvet", "--doctor"], capture_output=True).returncode != 0:
        pytest.skip("no GPU")
