// CuPy's pools tell of each array through a memory hook. Hooks belong to one thread, and an array that another thread
// made or freed unseen would leave wrong bounds. So the function by which a pool asks for its thread's hooks is
// replaced, before the pool's module imports it, with one that first adds cuvet's.
#include <dlfcn.h>

#include "interpose/frameworks/frameworks.hpp"

namespace cuvet {
namespace {

using PyObject = void;

#define CUVET_PYTHON(name, ...) std::add_pointer_t<__VA_ARGS__> name = find<__VA_ARGS__>(#name)

// The interpreter's functions, by their own names.
struct Python {
  template <class Function>
  Function* find(const char* name) {
    void* found = real_symbol(RTLD_DEFAULT, name);
    is_complete = is_complete && found != nullptr;
    return reinterpret_cast<Function*>(found);
  }

  bool is_complete = true;
  CUVET_PYTHON(PyDict_New, PyObject*());
  CUVET_PYTHON(PyDict_GetItem, PyObject*(PyObject*, PyObject*));
  CUVET_PYTHON(PyDict_GetItemString, PyObject*(PyObject*, const char*));
  CUVET_PYTHON(PyDict_SetItemString, int(PyObject*, const char*, PyObject*));
  CUVET_PYTHON(PyObject_SetItem, int(PyObject*, PyObject*, PyObject*));
  CUVET_PYTHON(PyUnicode_InternFromString, PyObject*(const char*));
  CUVET_PYTHON(PyLong_AsSize_t, std::size_t(PyObject*));
  CUVET_PYTHON(PyCFunction_NewEx, PyObject*(const void*, PyObject*, PyObject*));
  CUVET_PYTHON(PyCapsule_GetPointer, void*(PyObject*, const char*));
  CUVET_PYTHON(PyCapsule_SetPointer, int(PyObject*, void*));
  CUVET_PYTHON(PyRun_StringFlags, PyObject*(const char*, int, PyObject*, PyObject*, void*));
  CUVET_PYTHON(Py_BuildValue, PyObject*(const char*, ...));
  CUVET_PYTHON(Py_DecRef, void(PyObject*));
  CUVET_PYTHON(PyErr_Clear, void());

  // False if the code raises.
  bool run(const char* code, PyObject* names) const {
    constexpr int statements = 257;  // Py_file_input
    PyObject* result = PyRun_StringFlags(code, statements, names, names, nullptr);
    result != nullptr ? Py_DecRef(result) : PyErr_Clear();
    return result != nullptr;
  }
};

// CuPy's cache is keyed by the options that CuPy chose, so it would give back machine code that has no PTX.
constexpr const char* use_own_kernel_cache = R"(
import os
folder = os.environ.get("CUPY_CACHE_DIR", os.path.expanduser("~/.cupy/kernel_cache"))
if os.path.basename(folder) != "cuvet":
    folder = os.path.join(folder, "cuvet")
    os.makedirs(folder, exist_ok=True)
    os.environ["CUPY_CACHE_DIR"] = folder
)";

constexpr const char* make_memory_hook = R"(
import importlib
module = importlib.import_module("cupy.cuda.memory_hook")
has_hooks, get_hooks = module.__pyx_capi__["_has_memory_hooks"], module.__pyx_capi__["get_memory_hooks"]
steps = {name: ignore for name in dir(module.MemoryHook) if name.endswith("process")}
del steps["malloc_postprocess"], steps["free_preprocess"]
hook = type("Cuvet", (module.MemoryHook,), dict(steps, name="cuvet", malloc_postprocess=made, free_preprocess=freed))()
)";

// Set under the interpreter's lock, before CuPy has a pool, and never freed.
const Python* python;
PyObject *memory_hook, *hook_name, *address_key, *size_key;
PyObject* (*hooks_of_thread)(int);
std::atomic<bool> is_cupy_unknown;

std::size_t keyword(PyObject* keywords, PyObject* key) {
  PyObject* value = keywords != nullptr ? python->PyDict_GetItem(keywords, key) : nullptr;
  if (value == nullptr) is_cupy_unknown = true;
  return value != nullptr ? python->PyLong_AsSize_t(value) : 0;
}

PyObject* ignore_step(PyObject*, PyObject*, PyObject*) { return python->Py_BuildValue(""); }

PyObject* array_made(PyObject*, PyObject*, PyObject* keywords) {
  const Memory::Extent array{Address{keyword(keywords, address_key)}, keyword(keywords, size_key)};
  if (Session* session = Session::current())
    guarded_keeping_errno([&] { session->tensor_made(Framework::cupy, array, session->has_captures(), nullptr); });
  return python->Py_BuildValue("");
}

PyObject* array_freed(PyObject*, PyObject*, PyObject* keywords) {
  const Address start{keyword(keywords, address_key)};
  if (Session* session = Session::current()) guarded_keeping_errno([&] { session->tensor_freed(start, nullptr); });
  return python->Py_BuildValue("");
}

// Takes the place of memory_hook._has_memory_hooks. -1 says that an exception is set.
int add_hook_to_thread(int) {
  PyObject* hooks = hooks_of_thread(0);
  if (hooks == nullptr) return -1;
  const bool has_hook = python->PyDict_GetItem(hooks, hook_name) != nullptr ||
                        python->PyObject_SetItem(hooks, hook_name, memory_hook) == 0;
  python->Py_DecRef(hooks);
  return has_hook ? 1 : -1;
}

bool add_memory_hook() {
  // PyMethodDef, for a function that takes keywords.
  struct Method {
    const char* name;
    PyObject* (*function)(PyObject*, PyObject*, PyObject*);
    int flags = 3;
    const char* help = nullptr;
  };
  static constexpr Method methods[] = {{"ignore", ignore_step}, {"made", array_made}, {"freed", array_freed}};
  PyObject* names = python->PyDict_New();
  for (const Method& method : methods)
    python->PyDict_SetItemString(names, method.name, python->PyCFunction_NewEx(&method, nullptr, nullptr));
  if (!python->run(make_memory_hook, names)) return false;

  // Cython names each capsule by its function's type.
  PyObject* has_hooks = python->PyDict_GetItemString(names, "has_hooks");
  void* get_hooks = python->PyCapsule_GetPointer(python->PyDict_GetItemString(names, "get_hooks"),
                                                 "PyObject *(int __pyx_skip_dispatch)");
  if (get_hooks == nullptr || python->PyCapsule_GetPointer(has_hooks, "int (int __pyx_skip_dispatch)") == nullptr) {
    python->PyErr_Clear();
    return false;
  }
  hooks_of_thread = reinterpret_cast<decltype(hooks_of_thread)>(get_hooks);
  memory_hook = python->PyDict_GetItemString(names, "hook");
  hook_name = python->PyUnicode_InternFromString("cuvet");
  address_key = python->PyUnicode_InternFromString("mem_ptr");
  size_key = python->PyUnicode_InternFromString("size");
  return python->PyCapsule_SetPointer(has_hooks, reinterpret_cast<void*>(add_hook_to_thread)) == 0;
}

}  // namespace

void before_python_module(std::string_view path) {
  if (!contains(path, "/cupy/") && !contains(path, "/cupy_backends/")) return;
  if (python == nullptr) {
    python = new Python;
    if (python->is_complete) python->run(use_own_kernel_cache, python->PyDict_New());
  }
  if (contains(path, "/cupy/cuda/memory.") && memory_hook == nullptr)
    is_cupy_unknown = !python->is_complete || !add_memory_hook();
}

void tell_if_cupy_is_unknown(Session& session) {
  if (!is_cupy_unknown) return;
  session.gap({"the bounds and lifetimes of arrays: this build of CuPy's pool is not known",
               "call cupy.cuda.set_allocator(None) first"});
}

}  // namespace cuvet
