#include "interpose/functions.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <map>

#include "common/text.hpp"
#include "interpose/handlers.hpp"
#include "session/device/driver.hpp"
#include "session/device/stand_in.hpp"
#include "session/host/loaded_files.hpp"
#include "session/startup.hpp"

// From stubs.S: for each entry, the distance from this element to its code.
extern "C" [[gnu::visibility("hidden")]] const std::int32_t cuvet_entries[];

namespace cuvet {
namespace {

struct Row {
  std::string_view name;
  Api api;
};

// Sorted by name.
constexpr Row function_rows[] = {
#define CUVET_DRIVER(name) {#name, Api::driver},
#define CUVET_RUNTIME(name) {#name, Api::runtime},
#include "generated/functions.inc"
};

void* entry_code(std::size_t index) {
  return reinterpret_cast<void*>(reinterpret_cast<std::intptr_t>(&cuvet_entries[index]) + cuvet_entries[index]);
}

const Row* row_named(std::string_view name) {
  const Row* row = std::lower_bound(std::begin(function_rows), std::end(function_rows), name,
                                    [](const Row& r, auto n) { return r.name < n; });
  return row != std::end(function_rows) && row->name == name ? row : nullptr;
}

unsigned first_entry(const Row& row) { return static_cast<unsigned>(2 * (&row - function_rows)); }

void* runtime_symbol(const char* name, const char* version) { return versioned_symbol("libcudart", name, version); }

// Nsight Compute answers some dlopen calls for the driver with a library of its own, whose cuGetProcAddress still gives
// the real driver's functions.
void* symbol_behind_any_tool(const char* name) {
  void* const in_front = driver_symbol(name);
  if (process_options().dry_run) return in_front;
  static std::atomic<void*> driver;
  if (driver == nullptr) {
    void* libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    driver = reinterpret_cast<decltype(&dlopen)>(dlvsym(libc, "dlopen", "GLIBC_2.34"))("libcuda.so.1", RTLD_LAZY);
    dlerror();
  }
  return driver != nullptr ? real_symbol(driver, name) : in_front;
}

const Entry* resolve(unsigned index) {
  const Row& row = function_rows[index / 2];
  const bool second = index % 2 == 1;
  const std::string_view plain = without_stream_suffix(row.name);
  auto* entry = new Entry{.api = row.api,
                          .looked_up = row.api == Api::driver && second,
                          .per_thread = plain != row.name,
                          .traits = CallTraits::of(row.name)};
  if (const HandlerRow* found = row.api == Api::driver ? handler_for(plain) : nullptr) entry->handler = found->handler;
  if (process_options().dry_run) {
    if (row.api == Api::runtime && second) entry->real = stand_in().function_named(text("{}@12", plain));
    if (entry->real == nullptr) entry->real = stand_in().function_named(plain);
    entry->unmodelled = entry->real == nullptr;
    const auto refuse =
        row.api == Api::driver ? stand_in().unsupported_driver_call : stand_in().unsupported_runtime_call;
    if (entry->unmodelled) entry->real = reinterpret_cast<void*>(refuse);
  } else if (row.api == Api::driver) {
    // Another preloaded tool may stand between the export and the driver.
    entry->real = second ? symbol_behind_any_tool(row.name.data()) : real_symbol(RTLD_NEXT, row.name.data());
    if (entry->real == nullptr) entry->real = driver_symbol(row.name.data());
  } else {
    entry->real = runtime_symbol(row.name.data(), second ? "libcudart.so.12" : "libcudart.so.13");
  }
  return entry;
}

std::array<std::atomic<const Entry*>, 2 * std::size(function_rows)> entries;

}  // namespace

// Threads that race here make equal entries.
const Entry& entry_at(unsigned index) {
  if (const Entry* known = entries[index].load(std::memory_order_acquire)) return *known;
  const int saved = errno;
  const Entry* entry = resolve(index);
  entries[index] = entry;
  errno = saved;
  return *entry;
}

const HandlerRow* handler_for(std::string_view name) {
  for (const auto table : {launch_handlers, graph_handlers, copy_handlers, memory_handlers, stream_handlers,
                           context_handlers, texture_handlers}) {
    for (const HandlerRow& row : table()) {
      if (row.name == name) return &row;
    }
  }
  return nullptr;
}

void* versioned_symbol(std::string_view library, const char* name, const char* version) {
  void* found = dlvsym(RTLD_NEXT, name, version);
  // RTLD_NEXT does not see a library that Python loaded RTLD_LOCAL, and wheels rename its file.
  for (const LoadedFile& file : found == nullptr ? loaded_files() : std::vector<LoadedFile>()) {
    if (found != nullptr || !base_name(file.path).starts_with(library)) continue;
    if (void* handle = dlopen(file.path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) found = dlvsym(handle, name, version);
  }
  dlerror();
  return found;
}

bool is_hooked(std::string_view name) { return row_named(name) != nullptr; }

void* exported_hook(std::string_view name) {
  return is_hooked(name) ? entry_code(first_entry(*row_named(name))) : nullptr;
}

void* looked_up_hook(std::string_view name) {
  const Row* row = row_named(name);
  return row != nullptr && row->api == Api::driver ? entry_code(first_entry(*row) + 1) : nullptr;
}

void* substitute(std::string_view name, void* address) {
  const Row* row = row_named(name);
  if (row == nullptr || address == nullptr) return address;
  const unsigned index = first_entry(*row);
  if (row->api == Api::driver) {
    if (address != driver_symbol(row->name.data())) return substitute_looked_up(address);
    if (entry_at(index).real == address) return entry_code(index);
    return entry_at(index + 1).real == address ? entry_code(index + 1) : address;
  }
  if (address == runtime_symbol(row->name.data(), "libcudart.so.13")) return entry_code(index);
  return address == runtime_symbol(row->name.data(), "libcudart.so.12") ? entry_code(index + 1) : address;
}

void* substitute_looked_up(void* address) {
  using Hooks = std::map<void*, void*>;
  static std::atomic<const Hooks*> known;  // not a guarded static: that would be a lock held across the loader's
  if (known == nullptr) {
    auto* hooks = new Hooks;
    for (const Row& row : function_rows) {
      const bool is_watched = handler_for(without_stream_suffix(row.name)) != nullptr ||
                              row.name == "cuGetProcAddress" || row.name == "cuGetProcAddress_v2";
      if (!is_watched) continue;
      if (void* real = symbol_behind_any_tool(row.name.data())) hooks->emplace(real, entry_code(first_entry(row) + 1));
    }
    known = hooks;
  }
  const auto found = known.load()->find(address);
  return found != known.load()->end() ? found->second : address;
}

bool is_hooked_runtime(const std::string& path) {
  void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  const auto has = [handle](const char* version) { return dlvsym(handle, "cudaMalloc", version) != nullptr; };
  const bool is_hooked = handle == nullptr || has("libcudart.so.13") || has("libcudart.so.12");
  if (handle != nullptr) dlclose(handle);
  dlerror();
  return is_hooked;
}

}  // namespace cuvet
