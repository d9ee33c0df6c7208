"""Every program of tests/cases, on the GPU. They are built for sm_90."""

import pytest
from harness import all_cases


@pytest.fixture(scope="module", autouse=True)
def builds_under_way(gpu, builder):
    for case in all_cases():
        case.start(builder, "-g")


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_thorough_through_the_launcher(cuvet, builder, case):
    case.judge(cuvet("--thorough", case.start(builder, "-g").result()))


@pytest.mark.parametrize("case", [c for c in all_cases() if c.rule != "async-hazard"], ids=lambda case: case.name)
def test_the_default_mode_through_a_bare_preload(cuvet, builder, case):
    case.judge(cuvet.preloaded(case.start(builder, "-g").result(), CUVET_ERROR_EXITCODE=66))
