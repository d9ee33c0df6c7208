"""Takes cuvet's hooks out of this process, and puts them back, by rewriting the pointers that lead to them.

It finds those in the loaded files' data: their offset tables, and the CUDA runtimes' tables of the driver's functions.
cuvet misses what happens meanwhile, so this is only for timing work that allocates no device memory.
"""

import ctypes
import mmap
import os
import subprocess
from collections.abc import Iterable, Iterator
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_size_t, c_uint16, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any

PT_LOAD, PF_W = 1, 2
# A runtime asks for each function of the driver as it was in some release, for either kind of default stream.
RELEASES, DEFAULT_STREAMS = (3020, 4000, 7000, 10020, 11060, 12000, 13000), (0, 2)

libc = ctypes.CDLL("libc.so.6", use_errno=True)
dlvsym = CFUNCTYPE(c_void_p, c_void_p, c_char_p, c_char_p)(("dlvsym", libc))
real_dlsym = CFUNCTYPE(c_void_p, c_void_p, c_char_p)(dlvsym(libc._handle, b"dlsym", b"GLIBC_2.34"))
mprotect = CFUNCTYPE(c_int, c_void_p, c_size_t, c_int, use_errno=True)(("mprotect", libc))
GetProcAddress = CFUNCTYPE(c_int, c_char_p, POINTER(c_void_p), c_int, c_uint64, c_void_p)


class Segment(ctypes.Structure):
    _fields_ = [("type", c_uint32), ("flags", c_uint32)] + [
        (name, c_uint64) for name in ("offset", "address", "physical", "file_size", "size", "alignment")
    ]


class LoadedFile(ctypes.Structure):
    _fields_ = [("base", c_uint64), ("path", c_char_p), ("segments", POINTER(Segment)), ("count", c_uint16)]


@dataclass(frozen=True)
class Pointer:
    name: str  # of the function
    place: c_uint64
    hook: int
    real: int


def data_by_file() -> dict[str, list[range]]:
    """The addresses of the words in each loaded file's writable segments."""
    files = {}

    def visit(found: Any, *_: object) -> int:
        file = found.contents
        writable = [s for s in file.segments[: file.count] if s.type == PT_LOAD and s.flags & PF_W]
        spans = [(file.base + s.address, file.base + s.address + s.size) for s in writable]
        files[os.fsdecode(file.path)] = [range(start + -start % 8, end - 7, 8) for start, end in spans]
        return 0

    libc.dl_iterate_phdr(CFUNCTYPE(c_int, POINTER(LoadedFile), c_size_t, c_void_p)(visit), None)
    return files


def path_of(library: str) -> str:
    for path in data_by_file():
        if os.path.basename(path).startswith(library):
            return path
    raise LookupError(f"{library} is not loaded")


def hooks() -> Iterator[tuple[str, int | None, int | None]]:
    """The name, the hook and the real function, for the heap, the shared runtime and the driver."""
    cuvet, runtime, driver = (
        ctypes.CDLL(path_of(name), os.RTLD_NOLOAD)._handle for name in ("libcuvet.so", "libcudart", "libcuda.so")
    )
    look_ups = [GetProcAddress(real_dlsym(library, b"cuGetProcAddress_v2")) for library in (cuvet, driver)]
    for symbol in subprocess.check_output(["nm", "-Dj", "--defined-only", path_of("libcuvet.so")]).split():
        name, _, version = symbol.partition(b"@")
        if version:
            yield name.decode(), dlvsym(cuvet, name, version), dlvsym(runtime, name, version)
        elif name == b"free" or b"alloc" in name or b"memalign" in name:
            yield name.decode(), real_dlsym(cuvet, name), real_dlsym(libc._handle, name)
        elif name.startswith(b"cu"):
            yield name.decode(), real_dlsym(cuvet, name), real_dlsym(driver, name)
            for release in RELEASES:
                for stream in DEFAULT_STREAMS:
                    hook, real = c_void_p(), c_void_p()
                    for look_up, answer in zip(look_ups, (hook, real), strict=True):
                        look_up(name.partition(b"_")[0], answer, release, stream, None)
                    yield name.decode(), hook.value, real.value


def find_pointers() -> list[Pointer]:
    """Call it once the work has run, so that its lazy symbols are bound. It leaves their pages writable."""
    known = {hook: (name, real) for name, hook, real in hooks() if hook and real and hook != real}
    files = data_by_file()
    del files[path_of("libcuvet.so")]
    pointers = []
    for data in (data for segments in files.values() for data in segments):
        words = memoryview((c_uint64 * len(data)).from_address(data.start)).cast("B").cast("Q")
        for address, word in zip(data, words, strict=True):
            if word not in known:
                continue
            if mprotect(address - address % mmap.PAGESIZE, 1, mmap.PROT_READ | mmap.PROT_WRITE) != 0:
                raise OSError(ctypes.get_errno(), f"cannot make {address:#x} writable")
            name, real = known[word]
            pointers.append(Pointer(name, c_uint64.from_address(address), word, real))
    return pointers


def switch(pointers: Iterable[Pointer], hooked: bool) -> None:
    for pointer in pointers:
        pointer.place.value = pointer.hook if hooked else pointer.real
