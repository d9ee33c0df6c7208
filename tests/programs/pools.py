"""Uses stand-ins for PyTorch's allocator and CuPy's pool, and the real NVRTC: pools.py FOLDER MODE."""

import ctypes
import os
import sys
import threading
import types
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p, py_object

FOLDER = sys.argv[1]
torch = ctypes.CDLL(f"{FOLDER}/libc10_cuda.so")
torch.make_block.restype = c_void_p
BLOCK = 1 << 21
PAST_THE_END = c_int(100)


def tensor(start, size, pool=0):
    torch.make_tensor(c_void_p(start), c_size_t(size), pool)
    return c_void_p(start)


def indices(start, index):
    torch.upload(tensor(start, 4), byref(c_int(index)), c_size_t(4))
    return c_void_p(start)


def overrun(entry_size=BLOCK):
    block = torch.make_block(c_size_t(BLOCK), c_size_t(entry_size))
    out = tensor(block, 400)  # made
    torch.run_fill(out, 100)
    torch.run_fill(out, 101)  # overruns


def other_layout():
    overrun(entry_size=7)


def view():
    block = torch.make_block(c_size_t(BLOCK), c_size_t(BLOCK))
    tensor(block, 400)
    torch.run_scatter(c_void_p(block + 40), indices(block + 512, 89))
    torch.run_scatter(c_void_p(block + 40), indices(block + 512, 90))  # leaves the storage


def freed():
    block = torch.make_block(c_size_t(BLOCK), c_size_t(BLOCK))
    out = tensor(block, 400)
    torch.free_tensor(out)  # freed
    torch.run_scatter(out, indices(block + 512, 3))  # dangles


def graph():
    block = torch.make_block(c_size_t(BLOCK), c_size_t(BLOCK))
    high, low = indices(block + 1024, 99), indices(block + 1536, 10)
    torch.begin_capture()
    out = tensor(block, 400, pool=1)
    torch.record_scatter(out, high)
    torch.free_tensor(out)
    out = tensor(block, 40, pool=1)  # the graph's second
    torch.record_scatter(out, low)  # recorded
    torch.free_tensor(out)
    torch.end_capture_and_replay()


def backward():
    torch.make_block(c_size_t(BLOCK), c_size_t(BLOCK))
    print(torch.backward(True))
    print(torch.backward(False))  # the pass


def import_cupy(signature=b"int (int __pyx_skip_dispatch)"):
    """Gives the function that a pool would import, and that which returns the thread's hooks."""
    local = threading.local()
    module = types.ModuleType("cupy.cuda.memory_hook")
    steps = [f"{a}_{b}process" for a in ("alloc", "malloc", "free") for b in ("pre", "post")]
    module.MemoryHook = type("MemoryHook", (), dict.fromkeys(steps))
    module.has = ctypes.PYFUNCTYPE(c_int, c_int)(lambda _: hasattr(local, "hooks"))
    module.get = ctypes.PYFUNCTYPE(py_object, c_int)(lambda _: vars(local).setdefault("hooks", {}))
    module.names = signature, b"PyObject *(int __pyx_skip_dispatch)"
    capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
    module.__pyx_capi__ = {
        "_has_memory_hooks": capsule(module.has, module.names[0], None),
        "get_memory_hooks": capsule(module.get, module.names[1], None),
    }
    sys.modules[module.__name__] = module
    hasattr(ctypes.PyDLL(f"{FOLDER}/cupy/cuda/memory.so"), "PyInit_memory")
    pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
    return type(module.has)(pointer(module.__pyx_capi__["_has_memory_hooks"], module.names[0])), module.get


def cupy(*signature):
    has_hooks, get_hooks = import_cupy(*signature)
    print(os.environ["CUPY_CACHE_DIR"])
    block = torch.make_block(c_size_t(BLOCK), c_size_t(BLOCK))

    def array(size):
        for hook in get_hooks(0).values() if has_hooks(0) else []:
            hook.malloc_preprocess(size=size, mem_size=512)
            hook.malloc_postprocess(size=size, mem_size=512, mem_ptr=block)  # the array

    thread = threading.Thread(target=array, args=[400])
    thread.start()
    thread.join()
    torch.run_fill(c_void_p(block), 101)


def other_cupy():
    cupy(b"int (void)")


def compiled(compile_program):
    """A kernel that NVRTC compiles to machine code, with two parameters."""
    nvrtc, driver = ctypes.CDLL("libnvrtc.so.13"), ctypes.CDLL("libcuda.so.1")
    source = b'extern "C" __global__ void put(float* out, int at) {\n  out[at] = 1;\n}'
    program, size, module, function = c_void_p(), c_size_t(), c_void_p(), c_void_p()
    nvrtc.nvrtcCreateProgram(byref(program), source, b"put.cu", 0, None, None)
    assert compile_program(program, 1, (c_char_p * 1)(b"-arch=sm_90")) == 0
    nvrtc.nvrtcGetCUBINSize(program, byref(size))
    cubin = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetCUBIN(program, cubin)
    out = tensor(torch.make_block(c_size_t(BLOCK), c_size_t(BLOCK)), 400)
    assert driver.cuModuleLoadData(byref(module), cubin) == 0
    assert driver.cuModuleGetFunction(byref(function), module, b"put") == 0

    def launch(at):
        arguments = (c_void_p * 2)(ctypes.addressof(out), at)
        driver.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)

    return launch


def nvrtc_looked_up():
    compiled(ctypes.CDLL("libnvrtc.so.13").nvrtcCompileProgram)(ctypes.addressof(PAST_THE_END))


def nvrtc_linked():
    compiled(torch.compile_by_linked_nvrtc)(ctypes.addressof(PAST_THE_END))


def too_few_arguments():
    compiled(torch.compile_by_linked_nvrtc)(0x21)


if __name__ == "__main__":
    globals()[sys.argv[2]]()
