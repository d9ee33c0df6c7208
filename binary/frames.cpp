#include "binary/frames.hpp"

#include <dwarf.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <span>
#include <utility>

#include "binary/demangle.hpp"

namespace cuvet {
namespace {

std::string absolute_source(Dwarf_Die unit, const char* file) {
  if (file == nullptr) return {};
  return (std::filesystem::path(string_attribute(unit, DW_AT_comp_dir)) / file).lexically_normal();
}

std::string function_name(Dwarf_Die function) {
  const std::string_view mangled = string_attribute(function, DW_AT_linkage_name);
  return mangled.empty() ? std::string(string_attribute(function, DW_AT_name)) : demangle(std::string(mangled));
}

// "ns::forEach<F>" gives "forEach".
std::string_view identifier(std::string_view function) {
  function = function.substr(0, function.find('<'));
  return function.substr(function.rfind(':') + 1);
}

bool is_stub(const Frame& frame) { return contains(frame.function, "_device_stub_"); }

bool belongs_to_cuda(const Frame& frame) {
  const std::string_view module = base_name(frame.module), file = base_name(frame.file),
                         name = identifier(frame.function);
  for (const std::string_view prefix : {"libcuvet", "libcuda.so", "libcudart", "libcupti"}) {
    if (module.starts_with(prefix)) return true;
  }
  if (is_stub(frame) || file == "cuda_runtime.h" || file == "cuda_runtime_api.h" || file == "cublas_api.h") return true;
  if (name.starts_with("__cuda") || name.starts_with("libcudart_static_")) return true;
  // Without line information, the static runtime and its header's templates are known only by their names.
  constexpr std::string_view families[] = {"cudaLaunch", "cudaMalloc", "cudaMem", "cudaFree", "cudaGraph", "cudaHost"};
  return file.empty() &&
         std::any_of(std::begin(families), std::end(families), [name](auto f) { return name.starts_with(f); });
}

bool belongs_to_template_library(const Frame& frame) {
  for (const std::string_view library : {"thrust", "cub"}) {
    if (frame.function.starts_with(text("{}::", library)) || contains(frame.file, text("/include/{}/", library)))
      return true;
  }
  // A program may have a namespace or a folder called `cuda` of its own, but not libcu++'s reserved names.
  return contains(frame.file, "/include/cccl/") || frame.function.starts_with("cuda::__") ||
         frame.function.starts_with("cuda::std::") || contains(frame.file, "/include/cuda/__");
}

bool is_interpreter(const Frame& frame) {
  const std::string_view module = base_name(frame.module);
  if (module == "python") return true;
  for (const std::string_view prefix : {"python3", "libpython3", "libffi.", "libffi-", "_ctypes."}) {
    if (module.starts_with(prefix)) return true;
  }
  return frame.function.starts_with("_Py") || frame.function.starts_with("PyObject_");
}

bool is_start_up(const Frame& frame) {
  return base_name(frame.module).starts_with("libc.so") || frame.function == "_start";
}

// A frame, with what tells its function from others of the same name.
struct DeclaredFrame : Frame {
  std::uint64_t declared_at = 0;  // a line; 0 without debug information
  std::string_view symbol = {};   // empty for an inlined call
};

std::vector<DeclaredFrame> declared_frames_at(const Place& place) {
  DeclaredFrame frame{{"", "", 0, place.binary != nullptr ? place.binary->path() : "", place.address}};
  if (place.binary == nullptr) return {frame};
  const std::uint64_t pc = place.address - 1;  // inside the call instruction

  std::vector<DeclaredFrame> frames;
  if (std::optional<Dwarf_Die> unit = place.binary->unit_at(pc)) {
    if (Dwarf_Line* row = dwarf_getsrc_die(&*unit, pc)) {
      int line = 0;
      dwarf_lineno(row, &line);
      frame.file = absolute_source(*unit, dwarf_linesrc(row, nullptr, nullptr));
      frame.line = static_cast<unsigned>(line);
    }
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&*unit, &files, nullptr);
    for (Dwarf_Die scope : place.binary->scopes_at(pc)) {
      frame.function = function_name(scope);
      frame.declared_at = number_attribute(scope, DW_AT_decl_line).value_or(0);
      if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) continue;
      frames.push_back(frame);
      const std::uint64_t file = number_attribute(scope, DW_AT_call_file).value_or(0);
      frame.file = absolute_source(*unit, dwarf_filesrc(files, file, nullptr, nullptr));
      frame.line = static_cast<unsigned>(number_attribute(scope, DW_AT_call_line).value_or(0));
    }
  }
  // A symbol has the scope that DWARF leaves out of a local function's name.
  if (const Symbol* symbol = place.binary->symbol_at(pc)) {
    frame.symbol = symbol->name.substr(0, symbol->name.find('.'));
    frame.function = demangle(std::string(symbol->name));
  }
  frames.push_back(frame);
  return frames;
}

// For a launch, nvcc calls a host function with the kernel's name and line, which calls the stub. The compiler may
// inline either, drop the first for a jump, or split it in two. This picks out what is left of it.
class KernelTwin {
 public:
  void saw(const Frame& stub) {
    constexpr std::string_view wrapper = "__wrapper__device_stub_";
    const std::string_view name = identifier(stub.function);
    name_ =
        name.starts_with(wrapper) ? std::string(name.substr(wrapper.size())) : mangled_identifier(kernel_of_stub(name));
  }

  // To be asked of each frame after CUDA's own, until it says no. A program may launch a kernel from a function of the
  // same name, which its line or its parameters tell apart.
  bool is(const DeclaredFrame& frame, Binary* binary) {
    // A crash while the arguments are gathered comes before any stub.
    if (name_.empty() && !declared_at_ && frame.line != 0 && frame.line == frame.declared_at) {
      for_each_stub(*binary, identifier(frame.function),
                    [&](const std::string&) { name_ = identifier(frame.function); });
    }
    const bool is_named = identifier(frame.function) == name_ && !name_.empty();
    if (declared_at_) return is_named && frame.declared_at != 0 && frame.declared_at == declared_at_;
    declared_at_ = frame.declared_at;
    // A lambda has one type for the host and another for the device, and an extern "C" name has no parameters.
    const bool has_parameters = frame.symbol.starts_with("_Z") && !contains(frame.symbol, "__nv_");
    return frame.file.empty() && has_parameters ? has_stub(frame.symbol, *binary) : is_named;
  }

 private:
  static std::vector<std::string> name_and_types(std::string_view mangled) {
    const Signature signature = signature_from_name(std::string(mangled));
    std::vector<std::string> words = {signature.name};
    for (const TypeIndex parameter : signature.parameters) words.push_back(signature.type(parameter)->name);
    return words;
  }

  // An inlined stub has no frame without debug information, but its static variables still bear its name.
  static void for_each_stub(Binary& binary, std::string_view name,
                            const std::function<void(const std::string&)>& visit) {
    for (const Symbol& symbol : binary.symbols()) {
      if (!contains(symbol.name, "__device_stub__Z")) continue;
      const std::string kernel = kernel_of_stub(mangled_identifier(symbol.name));
      if (mangled_identifier(kernel) == name) visit(kernel);
    }
  }

  static bool has_stub(std::string_view function, Binary& binary) {
    bool found = false;
    for_each_stub(binary, mangled_identifier(function),
                  [&](const std::string& kernel) { found |= name_and_types(kernel) == name_and_types(function); });
    return found;
  }

  std::string name_;
  std::optional<std::uint64_t> declared_at_;  // of the first frame that was asked about
};

}  // namespace

Frames frames_at(const Place& place) {
  const std::vector<DeclaredFrame> frames = declared_frames_at(place);
  return {frames.begin(), frames.end()};
}

bool is_called_by_launch_stub(const Places& stack) {
  for (const Place& place : stack) {
    for (const Frame& frame : frames_at(place)) {
      if (is_stub(frame) || !belongs_to_cuda(frame)) return is_stub(frame);
    }
  }
  return false;
}

bool is_library_call(const Places& stack) {
  for (const Place& place : stack) {
    for (const Frame& frame : frames_at(place)) {
      if (!belongs_to_cuda(frame)) return belongs_to_template_library(frame);
    }
  }
  return false;
}

static Frames native_frames(std::span<const Place> stack) {
  Frames frames;
  KernelTwin twin;
  for (const Place& place : stack) {
    for (DeclaredFrame& frame : declared_frames_at(place)) {
      // What cuBLAS does inside a call is no part of the program's stack. The hook's frames mark where that ends.
      const bool leaves_cublas = !frames.empty() && base_name(frames.back().module).starts_with("libcublas");
      if (leaves_cublas && base_name(frame.module).starts_with("libcuvet")) frames.clear();
      if (frames.empty() && is_stub(frame)) twin.saw(frame);
      if (frames.empty() && (belongs_to_cuda(frame) || twin.is(frame, place.binary))) continue;
      frames.push_back(std::move(frame));
      if (frames.back().function == "main") return frames;
    }
  }
  while (frames.size() > 1 && is_start_up(frames.back())) frames.pop_back();
  return frames;
}

Frames user_frames(const Places& stack) {
  const auto python = std::find_if(stack.begin(), stack.end(), [](const Place& p) { return p.python != nullptr; });
  Frames frames = native_frames({stack.begin(), python});
  if (python == stack.end()) return frames;
  // The Python frames stand for the interpreter's.
  frames.erase(std::find_if(frames.begin(), frames.end(), is_interpreter), frames.end());
  for (const Place& place : std::span(python, stack.end())) {
    if (place.python != nullptr)
      frames.push_back({place.python->function, place.python->file, place.python->line, "python", 0});
  }
  return frames;
}

}  // namespace cuvet
