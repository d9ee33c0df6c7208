"""Why calls fail, and memory that runs out: with a GPU and in a dry run."""

import pytest
from harness import line_of

SOURCE = "programs/refusals.cu"


@pytest.mark.usefixtures("in_both_modes")
def test_a_crash_over_a_failed_allocation_shows_what_holds_the_memory(cuvet, builder):
    run = cuvet(builder(SOURCE, "-g"), "leak")
    assert run.rules == ["out-of-memory"] and run.findings[0]["stack"][0]["line"] == line_of(SOURCE, "<- leak"), run
    largest = run.findings[0]["notes"][0]
    assert largest["message"].startswith("384.00 MiB in 6 buffers")
    assert largest["stack"][0]["line"] == line_of(SOURCE, "<- holder")


def test_a_program_that_retries_has_not_ended_over_it(cuvet, builder):
    run = cuvet(builder(SOURCE, "-g"), "retry")
    assert (run.status, run.rules) == (1, []), run


def test_a_wide_memset_is_counted_in_words(cuvet, builder):
    run = cuvet(builder(SOURCE, "-g"), "words")
    assert run.rules == ["copy-overflow"] and "set at most 15,000 words" in run.stderr, run


@pytest.mark.parametrize("flags, words", [(["-g"], "pass buffer, not &buffer"), ([], "the stack is never freed")])
def test_a_stack_address_is_not_to_be_freed(cuvet, builder, flags, words):
    run = cuvet(builder(SOURCE, *flags), "stack")
    assert run.rules == ["invalid-free"] and words in run.findings[0]["help"], run
