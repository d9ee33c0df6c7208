"""Calls of cuBLAS: with a GPU and in a dry run."""

import re
import signal
import sys

import pytest
from harness import CUDA_LIBRARIES, TESTS, line_of

MISTAKES = "programs/cublas_mistakes.cu"
ROUTINES = "programs/cublas_routines.cu"


def rows(text):
    """Each call's name, number of buffers, status and checksum."""
    lines = map(str.split, text.splitlines())
    return [(name, int(count), int(status), float(checksum)) for name, count, status, checksum in lines]


def test_routines_compute_what_an_h100_did_and_fit_their_buffers(cuvet, builder):
    run = cuvet("--thorough", builder(ROUTINES, "-g"))
    recorded = rows((TESTS / "programs/cublas_routines.txt").read_text())
    assert (run.status, run.rules) == (0, []), run
    assert rows(run.stdout) == [(*row[:3], pytest.approx(row[3], rel=1e-3)) for row in recorded]


def test_every_operand_that_is_one_element_short_is_named(cuvet, builder):
    run = cuvet(builder(ROUTINES, "-g"), "short")
    assert set(run.rules) == {"buffer-overflow"}, run
    seen = [(f["message"].split()[0], " ".join(f["details"]).count("with room for")) for f in run.findings]
    assert seen == [row[:2] for row in rows(run.stdout)]
    assert all(re.search(r" (2|4|8|16) bytes past the end of ", finding["message"]) for finding in run.findings), run


@pytest.mark.usefixtures("in_both_modes")
@pytest.mark.parametrize("mode", ["correct", "refusal_handled"])
def test_correct_uses_are_quiet(cuvet, builder, mode):
    run = cuvet(builder(MISTAKES, "-g"), mode)
    assert (run.status, run.rules) == (0, []), run


@pytest.mark.usefixtures("in_both_modes")
@pytest.mark.parametrize(
    "mode, rule, words",
    [
        ("row_major", "buffer-overflow", "cuBLAS is column-major: pass lda = 4"),
        ("refused", "unchecked-error", "lda = 4 is too small: A has m = 6 rows"),
        ("no_handle", "unchecked-error", "cublasSscal failed with CUBLAS_STATUS_NOT_INITIALIZED"),
        ("host_vector", "host-pointer", "cublasSdot reads host memory through x"),
        ("host_alpha", "host-pointer", "the handle is in CUBLAS_POINTER_MODE_DEVICE"),
        ("host_pointers", "host-pointer", "the array of pointers must itself be in device memory"),
        ("device_alpha", "device-pointer-on-host", "the handle is in CUBLAS_POINTER_MODE_HOST"),
        ("device_result", "device-pointer-on-host", "pass a host variable as result"),
        ("swapped", "copy-direction", "swap the pointers: the source comes first"),
        ("null", "invalid-pointer", "x is null"),
        ("freed", "dangling-pointer", "cublasSaxpy reads freed memory through x"),
        ("long_upload", "copy-overflow", "cublasSetVector writes 72 bytes past the end"),
    ],
)
def test_a_mistake_gives_one_report_at_its_call(cuvet, builder, mode, rule, words):
    run = cuvet(builder(MISTAKES, "-g"), mode)
    assert run.rules == [rule] and words in run.stderr, run
    assert run.findings[0]["stack"][0]["line"] == line_of(MISTAKES, f"// <- {mode}\n"), run
    assert run.status == (128 + signal.SIGSEGV if rule == "device-pointer-on-host" else 66), run


def test_a_dot_product_that_works_in_the_wrong_pointer_mode_is_a_warning(cuvet, builder):
    run = cuvet(builder(MISTAKES, "-g"), "device_dot")
    assert (run.status, run.stdout, run.rules) == (0, "6\n", ["device-pointer-on-host"]), run


@pytest.mark.parametrize("count, rules", [(8, []), (9, ["buffer-overflow"])])
def test_a_library_that_is_loaded_privately_is_checked(cuvet, builder, count, rules):
    script = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).sum_of_ones(int(sys.argv[2])))"
    run = cuvet(sys.executable, "-c", script, builder("programs/cublas_plugin.cu"), str(count))
    assert run.rules == rules and (rules or run.stdout == "8\n"), run


def test_functions_from_dlsym_are_checked_and_a_probe_finds_no_cublas(cuvet):
    script = """if True:
        import ctypes, sys
        print(hasattr(ctypes.CDLL(None), "cublasCreate_v2"))
        cublas, handle, host = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p(), (ctypes.c_float * 8)(1)
        print(cublas.cublasCreate_v2(ctypes.byref(handle)))
        cublas.cublasSscal_v2(handle, 8, host, host, 1)
    """
    run = cuvet(sys.executable, "-c", script, CUDA_LIBRARIES / "libcublas.so.13")
    assert run.stdout.split() == ["False", "0"] and run.rules == ["host-pointer"], run
