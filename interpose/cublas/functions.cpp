#include "interpose/cublas/functions.hpp"

#include <dlfcn.h>

#include <atomic>

#include "session/host/loaded_files.hpp"
#include "session/startup.hpp"

// From stubs.S: the code of the entries, one after another.
extern "C" [[gnu::visibility("hidden")]] char cuvet_cublas_entries[];

namespace cuvet::cublas {
namespace {

constexpr std::size_t entry_size = 16, entries_in_row = 4;
constexpr std::array versions = {"libcublas.so.13", "libcublas.so.12"};

constexpr const char* declarations[] = {
#define CUVET_CUBLAS(name, parameters) #name parameters,
#include "generated/cublas_functions.inc"
};

// A list that only grows, and needs no lock.
struct Site {
  unsigned entry;
  Address return_address;
  Target target;
  const Site* next = nullptr;
};

std::array<std::atomic<const Site*>, 1024> sites;
std::array<std::atomic<const Routine*>, std::size(declarations)> routines;
// For each version, the first copy of cuBLAS that dlsym found a function in. Only that one gets hooks from dlsym.
std::array<std::atomic<void*>, versions.size()> looked_up;

void* entry_code(std::size_t entry) { return cuvet_cublas_entries + entry * entry_size; }

std::optional<std::size_t> row_of(std::string_view name) {
  const auto* found = std::ranges::find_if(
      declarations, [name](std::string_view row) { return row.starts_with(name) && row[name.size()] == '('; });
  if (found == std::end(declarations)) return {};
  return found - declarations;
}

// Threads that race here make equal routines.
const Routine& routine_at(std::size_t row) {
  if (routines[row] == nullptr) routines[row] = new Routine(declarations[row]);
  return *routines[row];
}

// The loaded file that holds an address. It then stays loaded, so that what was found in it stays valid.
void* keep_file_at(const void* address) {
  Dl_info file;
  return address != nullptr && dladdr(address, &file) != 0 ? dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
}

// Searches a loaded file and what it depends on.
void* symbol_seen_by(const std::string& path, const char* symbol, const char* version) {
  void* file = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (file == nullptr) return nullptr;
  void* found = dlvsym(file, symbol, version);
  dlclose(file);
  return found;
}

// Looks where the loader would have: in the global scope, and then in what the caller's file depends on.
void* real_function(unsigned entry, const char* symbol, Address caller) {
  const char* version = versions[entry % 2];
  if (entry % entries_in_row >= versions.size()) return dlvsym(looked_up[entry % 2], symbol, version);
  if (void* global = dlvsym(RTLD_NEXT, symbol, version)) return global;
  const std::vector<LoadedFile> files = loaded_files();
  const LoadedFile* file = file_holding(files, caller);
  // The program's own scope is the global one.
  if (void* own = file != nullptr && file != &files.front() ? symbol_seen_by(file->path, symbol, version) : nullptr;
      own != nullptr && own != entry_code(entry))
    return own;
  // The caller was left by a jump to the function, so the return address is another file's.
  for (const LoadedFile& other : files) {
    if (void* any =
            base_name(other.path).starts_with("libcublas") ? symbol_seen_by(other.path, symbol, version) : nullptr)
      return any;
  }
  return nullptr;
}

Target resolve(unsigned entry, Address caller) {
  Target target{declarations[entry / entries_in_row], routine_at(entry / entries_in_row)};
  if (process_options().dry_run) return target;
  target.real = real_function(entry, std::string(target.routine.symbol()).c_str(), caller);
  if (void* library = keep_file_at(target.real)) {
    target.get_pointer_mode = reinterpret_cast<decltype(target.get_pointer_mode)>(
        dlvsym(library, "cublasGetPointerMode_v2", versions[entry % 2]));
  }
  dlerror();
  return target;
}

}  // namespace

const Target& target_of(unsigned entry, Address return_address) {
  std::atomic<const Site*>& first = sites[mix(entry, raw(return_address)) % sites.size()];
  for (const Site* site = first; site != nullptr; site = site->next) {
    if (site->entry == entry && site->return_address == return_address) return site->target;
  }
  auto* site = new Site{entry, return_address, resolve(entry, return_address), first};
  while (!first.compare_exchange_weak(site->next, site)) {
  }
  return site->target;
}

bool is_hooked(std::string_view name) { return name.starts_with("cublas") && row_of(name); }

void* substitute(std::string_view name, void* address) {
  const std::optional<std::size_t> row = row_of(name);
  void* const library = row ? keep_file_at(address) : nullptr;
  void* result = address;
  for (std::size_t i = 0; row && library != nullptr && i < versions.size(); ++i) {
    if (dlvsym(library, std::string(name).c_str(), versions[i]) != address) continue;
    void* first = nullptr;
    const bool is_first_copy = looked_up[i].compare_exchange_strong(first, library) || first == library;
    // A dry run's handles must never reach a real library.
    if (is_first_copy || process_options().dry_run) result = entry_code(entries_in_row * *row + versions.size() + i);
  }
  dlerror();
  return result;
}

}  // namespace cuvet::cublas
