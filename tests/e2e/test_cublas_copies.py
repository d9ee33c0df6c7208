"""cuvet's hooks on cuBLAS, outside a dry run."""

import sys

from harness import TESTS


def test_each_caller_reaches_its_own_private_copy(cuvet):
    """Wheels rename their copies, so two may have the same symbol versions. cuBLAS 11 has no hooks."""
    compile_library = ["gcc", "-shared", "-fPIC", TESTS / "programs/mock_cublas.c", "-Wl,-rpath,$ORIGIN"]
    for copy, release in enumerate([13, 13, 12, 11]):
        (cuvet.folder / "versions").write_text(f"libcublas.so.{release} {{ global: *; }};")
        name = f"libcublas-{copy}.so"
        for flags in (
            [f"-DCOPY={copy}", f"-Wl,--version-script=versions,-soname,{name}", "-o", name],
            [name, "-o", f"caller{copy}.so"],
        ):
            assert cuvet.execute([*compile_library, *flags]).status == 0
    script = """if True:
        import ctypes
        print([ctypes.CDLL(f"./caller{copy}.so").copy_reached() for copy in range(4)])
        version = ctypes.c_int()
        for copy in (1, 0, 2, 3):
            ctypes.CDLL(f"./libcublas-{copy}.so").cublasGetVersion_v2(None, ctypes.byref(version))
            print(version.value)
    """
    run = cuvet(sys.executable, "-c", script)
    assert (run.status, run.stdout) == (0, "[0, 1, 2, 3]\n1\n0\n2\n3\n"), run
