import pytest
from harness import line_of
from order_behaviour import *  # noqa: F401, F403
from order_behaviour import HANGS


@pytest.fixture(autouse=True)
def in_a_dry_run(cuvet):
    cuvet.variables["CUVET_DRY_RUN"] = "1"


@pytest.mark.parametrize("mode, options, thread", [("spins", [], 40), ("loops", ["--thorough"], 0)])
def test_a_hang_has_the_line_where_its_threads_spin(cuvet, hangs, mode, options, thread):
    (finding,) = cuvet(*options, "--timeout", "0.1", "--execution-budget", "0", hangs, mode).findings
    device = finding["device"]
    assert (device["stack"][0]["line"], device["thread"]) == (line_of(HANGS, f"// {mode}"), [thread, 0, 0])
