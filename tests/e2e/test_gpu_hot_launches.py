"""With CUPTI's launch callback off, a report is the same as with it on."""

import pytest
from harness import line_of

pytestmark = pytest.mark.usefixtures("gpu", "in_both_modes")
SOURCE = "programs/hot_launches.cu"
IS_OFF = "launch callback is off"


@pytest.fixture(scope="module")
def build(builder):
    foreign = builder(SOURCE, "-g", "-c", "-DOTHER_GPU", "-arch=sm_100")
    return lambda *flags: builder(SOURCE, "-g", f"-Xlinker={foreign}", *flags)


def told(run):
    """What a user reads, less the addresses."""
    findings = [(f["rule"], f["level"], [frame["line"] for frame in f["stack"]]) for f in run.of_type("finding")]
    return run.status, run.stdout, findings, run.summary["launches"], run.summary["gaps"]


@pytest.mark.parametrize("threads, stripped", [(1, False), (8, False), (1, True)])
@pytest.mark.parametrize(
    "scenario, rules, marker",
    [
        ("nothing", [], None),
        ("oversized", ["launch-limit"], "// oversized"),
        ("oversized_on_a_new_thread", ["launch-limit"], "// oversized"),
        ("oversized_and_fetched", [], None),
        ("host_pointer", ["host-pointer"], "// host pointer"),
        ("no_code", ["unchecked-error"], "// no code"),
        ("reset", ["launch-limit"], "// oversized"),
    ],
)
def test_the_same_report(cuvet, build, scenario, rules, marker, threads, stripped):
    flags = ["-Xlinker=-s"] if stripped else []
    off, on = (cuvet("--debug", "info", build(*flags, *more), scenario, threads) for more in ([], ["-DDIRECT"]))
    assert IS_OFF in off.stderr and IS_OFF not in on.stderr, (off, on)
    assert off.rules == rules and told(off) == told(on), (off, on)
    if not stripped:
        assert [f["stack"][0]["line"] for f in off.findings] == [line_of(SOURCE, marker) for _ in rules], off


@pytest.mark.parametrize("scenario", ["fault", "fault_and_new_thread"])
def test_a_fault_is_traced_to_its_launch(cuvet, build, scenario):
    run = cuvet("--debug", "info", build(), scenario, 1)
    assert IS_OFF in run.stderr and run.rules == ["device-fault"], run
    assert f"hot_launches.cu:{line_of(SOURCE, '// faults')}" in run.stderr, run


def test_a_launch_that_never_reaches_the_driver_is_seen(cuvet, build):
    (finding,) = cuvet(build("-DDIRECT"), "null_function", 1).findings
    assert (finding["rule"], finding["stack"][0]["line"]) == ("unchecked-error", line_of(SOURCE, "// null"))
