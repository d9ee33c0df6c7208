"""Every program of tests/cases, in a dry run."""

import re

import pytest
from harness import ROOT, all_cases, case_named

# The docs list what is out of a dry run's scope, and these tests hold the list to be true.
OUT_OF_SCOPE = set(re.findall(r"^\| `(\w+)\.cu`", (ROOT / "docs/dry-run.md").read_text(), re.M))
# Its four billion threads finish, but too slowly for a test.
TOO_LONG = {"launches_exactly_at_limits"}
# Its pointers rightly fail their checks, so it is suspected before it is acquitted.
ACQUITTED = {"past_end_biased_and_null_pointers"}
OTHERS_WAIT = "other threads wait"
THOROUGH_RULES = {"async-hazard", "shared-race", "barrier-divergence", "uninitialized-read"}
DRY_RUN = ["--dry-run", "--device", "sm_90"]
FLAGS = ["-g", "-lineinfo"]


@pytest.fixture(scope="module")
def builds_under_way(builder, request):
    chosen = (getattr(item, "callspec", None) for item in request.session.items if item.module is request.module)
    for call in chosen:
        if call and "case" in call.params:
            call.params["case"].start(builder, *FLAGS)


def runs(in_scope):
    return [
        pytest.param(case, options, id=f"{case.name}-{mode}")
        for case in all_cases()
        for mode, options in (("default", []), ("thorough", ["--thorough"]))
        if (case.source.stem not in OUT_OF_SCOPE | TOO_LONG) == in_scope
        and (options or case.rule not in THOROUGH_RULES)
    ]


def unproven(run):
    return [gap for summary in run.of_type("summary") for gap in summary["gaps"] if "unproven" in gap]


@pytest.mark.usefixtures("builds_under_way")
@pytest.mark.parametrize("case, options", runs(in_scope=True))
def test_case(cuvet, builder, case, options):
    program = case.start(builder, *FLAGS).result()
    # With no budget, the verdict does not depend on the machine's speed.
    run = cuvet(*DRY_RUN, *options, "--execution-budget", "0", "--debug", "info", program)
    case.judge(run)
    if case.rule == "clean" and case.source.stem not in ACQUITTED:
        assert OTHERS_WAIT not in run.stderr, run
    assert not unproven(run) and not any(summary["unmodelled"] for summary in run.of_type("summary")), run


@pytest.mark.usefixtures("builds_under_way")
@pytest.mark.parametrize("case, options", runs(in_scope=False))
def test_case_out_of_scope(cuvet, builder, case, options):
    """It says what it left undone, accuses the program of nothing but its own mistake, and does not crash."""
    run = cuvet(*DRY_RUN, *options, "--execution-budget", "1", case.start(builder, *FLAGS).result())
    assert unproven(run) or run.summary["unmodelled"] or (case.source.stem in TOO_LONG and run.status == 0), run
    assert set(run.rules) <= {case.rule} and run.status in (0, 1, 2, 66), run


@pytest.mark.parametrize(
    "name, flags",
    [
        ("host_struct_shallow_copy", "-g -O3"),
        ("host_struct_shallow_copy", "-g -G"),
        ("host_lambda_captures_this", "-g -O3 -cudart shared"),
        ("host_graph_kernel_node", "-g --default-stream per-thread"),
        ("launch_doubles_too_many_registers", "-g -rdc=true"),
        ("overflow_stack_counter", "-g -O3"),
        ("overflow_stack_counter", "-Xcompiler -gdwarf-4,-gz"),
        ("overflow_stack_counter", "-g -ccbin clang++"),
        ("layout_packed_on_host_only", "-g -O2 -ccbin clang++"),
        ("size_forgot_sizeof", "-g -DCHECKED"),
        ("launch_grid_y_too_large", "-g -DCHECKED"),
        ("launch_grid_y_too_large", "-g -Xcompiler -fsanitize=address,-fstack-protector-strong"),
        ("launch_grid_y_too_large", "-g -ccbin clang++ -Xcompiler -finstrument-functions"),
        ("launch_grid_y_too_large", "-g -ccbin clang++ -Xcompiler -fstack-protector-all"),
        ("unchecked_device_ordinal", "-g -O2 -cudart shared"),
    ],
)
def test_other_ways_to_build(cuvet, builder, name, flags):
    case = case_named(name)
    case.judge(cuvet(*DRY_RUN, case.start(builder, *flags.split()).result()))


def test_the_log_tells_when_other_threads_wait_for_the_helper(cuvet, builder):
    program = case_named("overflow_stack_counter").start(builder, *FLAGS).result()
    assert OTHERS_WAIT in cuvet(*DRY_RUN, "--debug", "info", program).stderr


def test_a_separate_debug_file_is_found(cuvet, builder):
    case = case_named("layout_packed_on_host_only")
    program = case.start(builder, *FLAGS).result()
    assert cuvet.execute(["objcopy", "--only-keep-debug", program, "app.debug"]).status == 0
    assert cuvet.execute(["objcopy", "--strip-debug", "--add-gnu-debuglink=app.debug", program, "app"]).status == 0
    case.judge(cuvet(*DRY_RUN, "./app"))


def test_without_debug_information_a_report_speaks_of_offsets(cuvet, builder):
    run = cuvet(*DRY_RUN, case_named("host_struct_shallow_copy").start(builder, "-O3").result())
    assert run.rules == ["host-pointer"] and "argument 1 (Material*) -> offset 8" in run.stderr, run
