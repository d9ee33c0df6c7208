"""The launcher and the preload on programs that use no GPU."""

import os
import re
import shutil
import signal
import subprocess

import pytest
from harness import ROOT


def test_passes_on_input_output_and_status(cuvet):
    run = cuvet("sh", "-c", "cat; exit 3", stdin="hello")
    assert (run.status, run.stdout) == (3, "hello")
    assert "saw no CUDA call" in run.stderr


def test_leaves_the_programs_options_alone(cuvet):
    assert cuvet("--quiet", "printf", "%s|", "--help", "--json", "--", "").stdout == "--help|--json|--||"


def test_a_signal_gives_128_plus_its_number(cuvet):
    assert cuvet("sh", "-c", "kill -SEGV $$").status == 128 + signal.SIGSEGV


@pytest.mark.parametrize("has_another_thread", [False, True])
def test_forwards_signals(cuvet, builder, has_another_thread):
    tool = ["env", f"LD_PRELOAD={builder('programs/starts_a_thread.c')}"] if has_another_thread else []
    script = "trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done"
    command = [*tool, cuvet.program, "env", "-u", "LD_PRELOAD", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(10) == 7


def test_sees_the_program_end_though_a_tool_has_started_a_thread_in_it(cuvet, builder):
    for _ in range(5):
        assert cuvet("sh", "-c", "exit 3", seconds=10, LD_PRELOAD=builder("programs/starts_a_thread.c")).status == 3


def test_the_program_inherits_the_signals_that_were_ignored(cuvet):
    ignoring = ["env", "--ignore-signal=HUP,CHLD"]
    show = ["grep", "Sig[IB]", "/proc/self/status"]
    assert cuvet.execute([*ignoring, cuvet.program, *show]).stdout == cuvet.execute([*ignoring, *show]).stdout != ""


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["no-such-program"], 127, "no such program"),
        (["/etc/passwd"], 126, "not executable"),
        (["/"], 126, "is a directory"),
        ([], 125, "no program was given"),
        (["--log-file", "/no/such/folder/log", "true"], 125, "cannot write /no/such/folder/log"),
        (["--json", "/no/such/folder/%p", "true"], 125, "cannot write in /no/such/folder"),
        (["--fail-on", "warn", "true"], 125, "did you mean 'warning'?"),
        (["--error-exitcode=300", "true"], 125, "from 0 to 255"),
        (["--logfile", "x", "true"], 125, "did you mean --log-file?"),
        (["--log-file"], 125, "needs a value"),
        (["--log-file", "a%z", "true"], 125, "none of %p"),
        (["--explain", "12345"], 125, "not a CUDA error code"),
        (["--explain", "cudaErrorIllegalAdress"], 125, "did you mean 'cudaErrorIllegalAddress'?"),
        (["--light", "--thorough", "true"], 125, "exclude each other"),
        (["--explain", "host_pointer"], 125, "did you mean 'host-pointer'?"),
    ],
)
def test_bad_input_gets_one_line(cuvet, arguments, status, words):
    run = cuvet(*arguments)
    assert run.status == status and words in run.stderr and run.stderr.count("\n") == 1, run


def test_an_unknown_variable_is_never_ignored(cuvet):
    assert cuvet("true", CUVET_LOGFILE="x").status == 125
    bare = cuvet.preloaded("sh", "-c", "true; /bin/true", CUVET_LOGFILE="x")
    assert bare.status == 0 and bare.stderr.count("did you mean CUVET_LOG_FILE?") == 1


def test_the_flag_wins_over_the_variable(cuvet):
    assert cuvet("--fail-on", "never", "sh", "-c", "echo $CUVET_FAIL_ON", CUVET_FAIL_ON="nonsense").stdout == "never\n"


def test_refuses_a_static_program(cuvet, builder):
    run = cuvet(builder("programs/host_guest.cpp", "-static", "-w"))
    assert run.status == 125 and "linked statically" in run.stderr


@pytest.mark.skipif(os.getuid() != 0, reason="needs to give a file away")
def test_refuses_a_setuid_program(cuvet, tmp_path):
    program = shutil.copy("/bin/true", tmp_path)
    os.chown(program, 1, 1)
    os.chmod(program, 0o4755)
    run = cuvet(program)
    assert run.status == 125 and "setuid" in run.stderr


def test_the_outermost_process_truncates_the_log(cuvet, tmp_path):
    (tmp_path / "log").write_text("stale")
    cuvet("--log-file", "log", "true")
    assert (tmp_path / "log").read_text().startswith("cuvet: saw no CUDA call")


def test_a_bare_preload_says_that_it_saw_no_cuda(cuvet):
    assert "saw no CUDA call" in cuvet.preloaded("/bin/true").stderr


@pytest.mark.parametrize("flags", [[], ["-fsanitize=address"]])
def test_is_a_good_guest_without_cuda(cuvet, builder, flags):
    run = cuvet(builder("programs/host_guest.cpp", *flags))
    assert run.status == 0, run


def test_every_rule_has_its_page_and_test(cuvet):
    rules = [line.split()[0] for line in cuvet("--list-rules").stdout.splitlines()]
    assert sorted(rules) == sorted(page.stem for page in (ROOT / "docs/rules").glob("*.md"))
    for rule in rules:
        page, shown = (ROOT / f"docs/rules/{rule}.md").read_text(), cuvet("--explain", rule.upper()).stdout
        assert not re.search(r"^(#|```|\|)|\.md[#)]", shown, re.M), shown
        # Nothing is lost but markup, the links' targets and the heading of a table's first column.
        kept = re.sub(r"\]\([^)]*\.md[^)]*\)|^```.*|^\|[^|]*(?=\|.*\n\|-)", "", page, flags=re.M)
        assert set(re.findall(r"\w+", kept)) <= set(re.findall(r"\w+", shown))
        assert (ROOT / f"tests/rules/{rule.replace('-', '_')}_test.cpp").exists()


@pytest.mark.parametrize("topic", ["700", "cudaErrorIllegalAddress", " cuda_error_illegal_address"])
def test_explains_an_error_by_its_number_or_name(cuvet, topic):
    shown = cuvet("--explain", topic).stdout
    assert shown.startswith("cudaErrorIllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS (700)") and "sticky" in shown
    assert {"host-pointer", "buffer-overflow", "device-fault"} <= set(re.findall(r"^  (\S+)", shown, re.M))


def test_explains_an_error_that_has_no_rule_of_its_own(cuvet):
    assert re.findall(r"^  (\S+)", cuvet("--explain", "801").stdout, re.M) == ["unchecked-error"]


@pytest.mark.parametrize("arguments", [["--verbose"], ["-x"], ["--explain", "race"], ["--color", "blue", "true"]])
def test_only_a_near_miss_gets_a_suggestion(cuvet, arguments):
    run = cuvet(*arguments)
    assert run.status == 125 and "did you mean" not in run.stderr, run


@pytest.mark.parametrize(
    "name, mode, status", [("train.py", 0o644, 127), ("./train.py", 0o644, 126), ("./train.py", 0o755, 126)]
)
def test_a_python_file_needs_its_interpreter(cuvet, tmp_path, name, mode, status):
    (tmp_path / name).write_text("import torch\n")
    (tmp_path / name).chmod(mode)
    run = cuvet(name)
    assert run.status == status and f"try `cuvet python {name}`" in run.stderr, run


def test_the_help_opens_with_examples_and_modes_and_fits_a_terminal(cuvet):
    lines = cuvet("--help").stdout.splitlines()
    assert {"Examples:", "Modes:"} <= set(lines[:16]) and max(map(len, lines)) <= 80


def test_the_option_reference_matches_the_table(cuvet):
    pattern = r"(--[a-z-]+).*?(CUVET_[A-Z_]+)"
    documented = re.findall(r"^\| `" + pattern, (ROOT / "docs/options.md").read_text(), re.M)
    assert documented == re.findall("^  " + pattern, cuvet("--help").stdout, re.M)


def test_the_library_needs_only_libc_and_exports_only_hooks(cuvet):
    needed = re.findall(r"NEEDED.*\[(.*)\]", cuvet.execute(["readelf", "-d", cuvet.library]).stdout)
    assert set(needed) <= {"libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2"}
    symbols = cuvet.execute(["nm", "-D", "--defined-only", cuvet.library]).stdout
    exports = [line.split()[-1] for line in symbols.splitlines()]
    hooks = r"(__)?cu(da|pti|blas)?[A-Z]|libcudart|libcublas|(lib)?nvrtc|_ZN5torch|CUVET$"
    assert {name for name in exports if not re.match(hooks, name)} == {
        *("malloc", "calloc", "realloc", "free", "aligned_alloc", "memalign", "posix_memalign", "malloc_usable_size"),
        *("dlsym", "cuvet_library_starts", "cuvet_end_test", "_exit", "_Exit", "sigaction", "signal"),
        *("execve", "execv", "execvp", "execvpe", "execl", "execle", "execlp", "fexecve", "execveat"),
        *("posix_spawn", "posix_spawnp", "system", "popen"),
    }


def test_the_installed_tree_can_be_moved(cuvet, prefix, tmp_path):
    if not (prefix / "cmake_install.cmake").exists():
        pytest.skip("the prefix is not a build tree")
    subprocess.run(["cmake", "--install", prefix, "--prefix", tmp_path / "first"], check=True, capture_output=True)
    moved = (tmp_path / "first").rename(tmp_path / "a new place")
    assert "libcuvet.so" in cuvet.execute([moved / "bin/cuvet", "cat", "/proc/self/maps"]).stdout
    for library in re.findall(r"=> (.*) \(", cuvet.execute(["ldd", moved / "lib/cuvet/cuvet-helper"]).stdout):
        assert library.startswith(str(moved)) or re.search(r"/lib[cm]\.so", library)
