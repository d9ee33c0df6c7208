import importlib.util
import sys

import pytest
from harness import TESTS, line_of
from refusal_behaviour import *  # noqa: F401, F403
from refusal_behaviour import SOURCE

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.mark.parametrize("mode, words", [("pitch", "texturePitchAlignment"), ("odd_address", "the driver says: ")])
def test_a_dropped_failure_has_its_reason(cuvet, builder, mode, words):
    run = cuvet(builder(SOURCE, "-g"), mode)
    assert run.rules == ["unchecked-error"] and words in run.stderr, run


def test_the_memory_outside_the_programs_buffers_is_accounted_for(cuvet, builder):
    assert "CUDA itself" in cuvet(builder(SOURCE, "-g"), "leak").stderr


@pytest.mark.parametrize("framework, noun", [("torch", "tensors"), ("cupy", "arrays")])
def test_tensors_are_grouped_by_python_line(cuvet, framework, noun):
    if importlib.util.find_spec(framework) is None:
        pytest.skip(f"no {framework}")
    script = TESTS / "programs/fills_memory.py"
    run = cuvet(sys.executable, script, framework)
    assert run.rules == ["out-of-memory"], run
    largest = run.findings[0]["notes"][0]
    assert largest["message"].startswith(f"384.00 MiB in 6 {noun}")
    assert line_of(script, "# holds") in [frame["line"] for frame in largest["stack"]]
