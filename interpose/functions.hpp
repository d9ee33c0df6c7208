// The table of hooked functions, and how the real ones are found.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "session/calls.hpp"
#include "session/host/symbols.hpp"

namespace cuvet {

class Intercepted;

struct Handler {
  void (*run)(Intercepted&) = nullptr;
  std::optional<std::uint8_t> stream_position = {};  // of the function's CUstream parameter
};

// One entry of one function. A driver function's variant 0 is the export, and its variant 1 is what
// cuGetProcAddress hands out. A runtime function's variants are those of CUDA 13 and CUDA 12.
struct Entry {
  Api api = Api::driver;
  bool looked_up = false;
  bool per_thread = false;  // stream 0 is the thread's default stream
  bool unmodelled = false;  // by the stand-in of a dry run
  void* real = nullptr;     // null if the library lacks the function
  Handler handler = {};
  CallTraits traits = {};
};

// The first use of an entry finds its real function. That may take the loader's lock, so hold none of cuvet's.
const Entry& entry_at(unsigned index);

// The real function behind one of cuvet's versioned exports, from a loaded file whose name begins with `library`.
void* versioned_symbol(std::string_view library, const char* name, const char* version);

bool is_hooked(std::string_view name);
// Both are null for a name that is not hooked.
void* exported_hook(std::string_view name);
void* looked_up_hook(std::string_view name);
// The hook for `name` if `address` is the real function; else `address`.
void* substitute(std::string_view name, void* address);
// The hook for an address that cuGetProcAddress returned, if cuvet models that function; else `address`.
void* substitute_looked_up(void* address);

// Whether cuvet's exports replace those of the loaded runtime library at `path`, which goes by its symbols' versions.
bool is_hooked_runtime(const std::string& path);

}  // namespace cuvet
