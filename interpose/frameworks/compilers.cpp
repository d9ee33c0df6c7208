// Code that is compiled at run time reaches the driver as machine code, often from a cache on disk. With -lineinfo,
// which changes no instruction's result, that machine code carries its PTX and its source lines.
#include <dlfcn.h>

#include "interpose/frameworks/frameworks.hpp"

namespace cuvet {
namespace {

// nvrtcCompileProgram and nvJitLinkCreate both have this shape.
using Compile = int (*)(void* subject, int count, const char* const* options);

// NVIDIA's libraries compile kernels of their own, which are not the user's to mend.
bool is_vendor_library(const void* caller) {
  const std::vector<LoadedFile> files = loaded_files();
  const LoadedFile* file = file_holding(files, address_of(caller));
  const auto is_named = [file](std::string_view name) { return base_name(file->path).starts_with(name); };
  constexpr std::string_view libraries[] = {"libcudnn",    "libcublas",   "libcufft",
                                            "libcusparse", "libcusolver", "libcutensor"};
  return file != nullptr && std::ranges::any_of(libraries, is_named);
}

// These keep the PTX too, and -lineinfo beside them draws a warning.
bool is_debug_option(const char* option) {
  constexpr std::string_view options[] = {"-G", "--device-debug", "-g"};
  return option == nullptr || std::ranges::count(options, option) != 0;
}

int compile(Compile real, const void* caller, void* subject, int count, const char* const* options) {
  std::vector<const char*> extended;
  guarded_keeping_errno([&] {
    if (count < 0 || (count > 0 && options == nullptr) || std::any_of(options, options + count, is_debug_option) ||
        is_vendor_library(caller))
      return;
    extended.assign(options, options + count);
    extended.push_back("-lineinfo");
  });
  return extended.empty() ? real(subject, count, options) : real(subject, count + 1, extended.data());
}

// A process may hold several releases of each compiler.
std::array<std::atomic<void*>, 8> real_compilers;

template <std::size_t slot>
int compile_in_slot(void* subject, int count, const char* const* options) {
  return compile(reinterpret_cast<Compile>(real_compilers[slot].load()), __builtin_return_address(0), subject, count,
                 options);
}

template <std::size_t... slot>
constexpr std::array<Compile, sizeof...(slot)> hooks_for(std::index_sequence<slot...>) {
  return {compile_in_slot<slot>...};
}

Compile linked_nvrtc(const char* version) {
  return reinterpret_cast<Compile>(versioned_symbol("libnvrtc", "nvrtcCompileProgram", version));
}

}  // namespace

bool is_compiler_function(std::string_view name) {
  return name == "nvrtcCompileProgram" || name == "nvJitLinkCreate" || name.starts_with("__nvJitLinkCreate_");
}

void* with_line_info(void* real) {
  static constexpr auto hooks = hooks_for(std::make_index_sequence<std::size(real_compilers)>());
  for (std::size_t slot = 0; slot < hooks.size(); ++slot) {
    void* taken = nullptr;
    if (real_compilers[slot].compare_exchange_strong(taken, real) || taken == real)
      return reinterpret_cast<void*>(hooks[slot]);
  }
  return real;
}

}  // namespace cuvet

// For programs that link NVRTC. stubs.S exports these.
extern "C" int cuvet_nvrtc_12(void* program, int count, const char* const* options) {
  return cuvet::compile(cuvet::linked_nvrtc("libnvrtc.so.12"), __builtin_return_address(0), program, count, options);
}

extern "C" int cuvet_nvrtc_13(void* program, int count, const char* const* options) {
  return cuvet::compile(cuvet::linked_nvrtc("libnvrtc.so.13"), __builtin_return_address(0), program, count, options);
}
