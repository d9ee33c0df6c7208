import pytest
from order_behaviour import *  # noqa: F401, F403

pytestmark = pytest.mark.usefixtures("gpu")


def test_light_keeps_a_timeout(cuvet, hangs):
    run = cuvet("--light", "--timeout", "0.3", hangs, "spins")
    assert (run.status, run.rules) == (66, ["hang"]), run


def test_a_launch_is_not_timed_while_it_waits_for_a_host_function(cuvet, hangs):
    run = cuvet("--timeout", "2", hangs, "waits_behind_a_host_function")
    assert (run.status, run.rules) == (0, []), run
