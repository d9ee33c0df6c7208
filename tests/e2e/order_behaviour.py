"""Stream order, the host memory of graphs, and hangs: with a GPU and in a dry run."""

import json
import os
import re
import signal
import subprocess

import pytest
from harness import TESTS, Run, line_of

STREAMS, GRAPHS, HANGS = (f"programs/{name}.cu" for name in ("stream_order", "graph_host_memory", "hangs"))


def modes_of(source):
    return re.findall(r'^ +\{"(\w+)",', (TESTS / source).read_text(), re.M)


def lines_in(source, stack):
    return [frame["line"] for frame in stack if (frame["file"] or "").endswith(source)]


def noted_lines(source, finding):
    return [line for note in finding["notes"] for line in lines_in(source, note["stack"])[:1]]


@pytest.mark.parametrize("mode", modes_of(STREAMS))
def test_stream_order(cuvet, builder, mode):
    run = cuvet("--thorough", builder(STREAMS, "-g", "-lineinfo"), mode)
    assert run.status == 0 and run.rules == (["async-hazard"] if mode.startswith("races") else []), run
    for finding in run.findings:
        assert lines_in(STREAMS, finding["stack"])[0] == line_of(STREAMS, f"// {mode}"), run


@pytest.mark.parametrize("options", [[], ["--light"]], ids=["default", "light"])
@pytest.mark.parametrize("mode", modes_of(GRAPHS))
def test_host_memory_of_a_graph(cuvet, builder, mode, options):
    run = cuvet(*options, builder(GRAPHS, "-g"), mode)
    if not mode.startswith("dead"):
        assert run.status == 0 and not run.findings, run
        return
    assert run.rules == ["dangling-pointer"], run
    assert lines_in(GRAPHS, run.findings[0]["stack"])[0] == line_of(GRAPHS, "// replayed"), run
    if mode == "dead_block_whose_address_is_reused":
        assert line_of(GRAPHS, "// freed") in noted_lines(GRAPHS, run.findings[0]), run


@pytest.fixture
def hangs(builder):
    return builder(HANGS, "-g", "-lineinfo")


@pytest.fixture
def interrupt(cuvet, hangs):
    """Runs a mode until it has written some words to stderr, and then signals its whole job, as a terminal does."""

    def run(mode, words, number):
        command = [cuvet.program, "--debug", "info", "--json", cuvet.report, "--execution-budget", "0", hangs, mode]
        # A shell's background job, which the tests may be, ignores SIGINT.
        with subprocess.Popen(
            ["env", "--default-signal=INT", *command],
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | cuvet.variables,
            start_new_session=True,
        ) as job:
            try:
                next(line for line in job.stderr if re.search(words, line))
            finally:
                os.killpg(job.pid, number)
            errors = job.stderr.read()
        return Run(job.returncode, "", errors, [json.loads(line) for line in cuvet.report.read_text().splitlines()])

    return run


@pytest.mark.parametrize("mode, marker", [("spins", "launched"), ("spins_in_a_graph", "recorded"), ("loops", "walked")])
def test_a_timeout_ends_the_process(cuvet, hangs, mode, marker):
    run = cuvet("--timeout", "0.3", "--execution-budget", "0", hangs, mode)
    assert (run.status, run.rules) == (66, ["hang"]), run
    # A dry run executes a graph inside its launch, until it sees that the kernel waits.
    is_inside_launch = mode == "spins_in_a_graph" and "CUVET_DRY_RUN" in cuvet.variables
    assert is_inside_launch or run.findings[0]["stack"][0]["line"] == line_of(HANGS, f"// {marker}"), run
    assert run.findings[0]["kernel"] == ("walk" if mode == "loops" else "await"), run


@pytest.mark.parametrize(
    "mode, number, call, marker, status",
    [
        ("spins", signal.SIGTERM, "cudaDeviceSynchronize", "waited", 128 + signal.SIGTERM),
        ("spins_and_is_queried", signal.SIGINT, "cudaStreamQuery", "queried", -signal.SIGINT),
        ("spins_with_a_handler", signal.SIGINT, "cudaDeviceSynchronize", "waited", 66),
    ],
)
def test_an_interruption_names_the_launch_and_the_wait(interrupt, mode, number, call, marker, status):
    run = interrupt(mode, f"stalled in {call}", number)
    assert (run.status, run.rules) == (status, ["hang"]), run
    assert re.fullmatch(r"kernel `await` had run for \d+\.\d s when the process was ended", run.findings[0]["message"])
    assert run.findings[0]["notes"][0]["stack"][0]["line"] == line_of(HANGS, f"// {marker}"), run


def test_interrupting_a_host_that_does_not_wait_is_no_finding(interrupt):
    run = interrupt("serves", "^ready", signal.SIGTERM)
    assert (run.status, run.rules, run.summary["launches"]) == (128 + signal.SIGTERM, [], 1), run
