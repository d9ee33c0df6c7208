"""Faults, and what --thorough adds: with a GPU and in a dry run."""

import pytest
from harness import line_of

SOURCE, GRAPH_FAULTS = "programs/faults.cu", "programs/graph_faults.cu"


@pytest.fixture
def faults(builder):
    return builder(SOURCE, "-g")


@pytest.mark.usefixtures("in_both_modes")
def test_a_marker_names_the_one_of_ten_thousand(cuvet, faults):
    run = cuvet(faults, "one_of_ten_thousand")
    assert run.rules == ["device-fault"] and run.findings[0]["stack"][0]["line"] == line_of(
        SOURCE, "// many launches"
    ), run
    # One launch came before the loop, and launches count from 1.
    assert run.findings[0]["details"][0].endswith("launch 7,003 of the process"), run


def test_a_fault_in_a_graph_names_the_recording_and_the_replay(cuvet, faults):
    (finding,) = cuvet(faults, "in_a_graph").findings
    assert finding["stack"][0]["line"] == line_of(SOURCE, "// recorded")
    assert finding["notes"][0]["stack"][0]["line"] == line_of(SOURCE, "// replayed")


@pytest.mark.usefixtures("in_both_modes")
@pytest.mark.parametrize("mode", ["first", "middle", "last", "updated", "behind_branches"])
def test_markers_name_the_node_of_a_graph(cuvet, builder, mode):
    run = cuvet(builder(GRAPH_FAULTS, "-g"), mode)
    assert [finding["message"] for finding in run.findings] == ["kernel `insist` failed a device-side assert"], run
    marker = "// behind branches" if mode == "behind_branches" else "// in a chain"
    assert run.findings[0]["stack"][0]["line"] == line_of(GRAPH_FAULTS, marker), run


@pytest.mark.parametrize("mode", ["unchanged", "allocates", "for_the_device", "beside_a_waiting_kernel"])
def test_the_program_never_sees_a_graphs_markers(cuvet, builder, mode):
    run = cuvet(builder(GRAPH_FAULTS, "-g"), mode)
    assert (run.status, run.rules) == (0, []), run
    assert run.summary.get("executed_launches") in (None, run.summary["launches"]), run


def test_a_program_that_never_waits_is_still_told(cuvet, faults):
    run = cuvet(faults, "never_waits")
    assert (run.status, run.rules) == (66, ["device-fault"]) and "ended without waiting" in run.stderr, run


def test_an_assert_is_reported_as_that(cuvet, faults):
    assert cuvet(faults, "asserts").findings[0]["message"] == "kernel `insist` failed a device-side assert"


def test_a_guard_zone_gives_the_buffer_the_distance_and_the_launch(cuvet, faults):
    assert cuvet(faults, "just_past_the_end").rules == []
    (finding,) = cuvet("--thorough", faults, "just_past_the_end").findings
    assert finding["message"] == "kernel `scatter` wrote 12 bytes past the end of a 400-byte device buffer"


def test_thorough_delays_reuse_and_a_call_that_would_have_failed_still_fails(cuvet, faults):
    run = cuvet("--thorough", faults, "still_fails")
    assert (run.status, run.rules) == (0, []), run
