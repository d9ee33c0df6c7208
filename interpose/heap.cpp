// The hooks on the host's allocator.
#include "session/host/heap.hpp"
#include "session/host/allocation_stacks.hpp"

#include <dlfcn.h>
#include <malloc.h>

#include <cerrno>
#include <cstdlib>

#include "session/host/heap_watch.hpp"
#include "session/host/loaded_files.hpp"
#include "session/host/symbols.hpp"

namespace cuvet::heap {
namespace {

// The functions that the hooks replace.
struct Functions {
  void* (*malloc)(std::size_t) noexcept;
  void* (*calloc)(std::size_t, std::size_t) noexcept;
  void* (*realloc)(void*, std::size_t) noexcept;
  void* (*aligned_alloc)(std::size_t, std::size_t) noexcept;
  void* (*memalign)(std::size_t, std::size_t) noexcept;
  int (*posix_memalign)(void**, std::size_t, std::size_t) noexcept;
  std::size_t (*malloc_usable_size)(void*) noexcept;
  void (*free)(void*) noexcept;
} replaced;

// Hooks run before any constructor, and before any second thread. All are found at the first use of one: a later
// dlsym would free a pending dlerror message, and so call a hook that it had not found yet.
[[gnu::noinline]] void find_allocator() {
  const auto find = []<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(real_symbol(RTLD_NEXT, name));
  };
  find(replaced.free, "free");
  find(replaced.malloc, "malloc");
  find(replaced.calloc, "calloc");
  find(replaced.realloc, "realloc");
  find(replaced.aligned_alloc, "aligned_alloc");
  find(replaced.memalign, "memalign");
  find(replaced.posix_memalign, "posix_memalign");
  find(replaced.malloc_usable_size, "malloc_usable_size");
}

const Functions& next() {
  if (replaced.free == nullptr) find_allocator();
  return replaced;
}

// A block from `new` would otherwise be said to come from inside libstdc++. Its operator new has a frame of fixed
// size, so one trial call shows where its own return address lies above malloc's.
struct {
  const void* calls_malloc_from = nullptr;
  std::size_t distance = 0;
} operator_new;
constinit thread_local const void* const* trial_frame [[gnu::tls_model("initial-exec")]] = nullptr;

// `frame` points at the hook's return address.
void* record(void* block, std::size_t size, const void* const* frame) {
  if (block == nullptr) return block;
  const Address site = *frame == operator_new.calls_malloc_from
                           ? site_with_callers(address_of(frame[operator_new.distance]), size)
                           : address_of(*frame);
  records.add({address_of(block), size, site}, footprint_of(block));
  return block;
}

void* recorded(void* block, std::size_t size, const void* const* frame) {
  return is_recording() ? record(block, size, frame) : block;
}

void forget(const void* block) {
  if (is_recording() && block != nullptr) records.remove(address_of(block), footprint_of(block));
}

#define RETURN_ADDRESS_SLOT (static_cast<const void* const*>(__builtin_frame_address(0)) + 1)

// Finds the return address into try_operator_new.
[[gnu::noinline]] void learn_from_trial(const void* const* frame) {
  const void* const* limit = std::exchange(trial_frame, nullptr);
  Dl_info self{}, other{};
  dladdr(&records, &self);
  for (const void* const* at = frame + 1; at < limit; ++at) {
    if (dladdr(*at, &other) == 0 || other.dli_fbase != self.dli_fbase) continue;
    operator_new = {*frame, static_cast<std::size_t>(at - frame)};  // the outermost: saved registers lie below it
  }
}

[[gnu::noinline]] void try_operator_new() {
  const auto allocate = reinterpret_cast<void* (*)(std::size_t)>(dlvsym(RTLD_NEXT, "_Znwm", "GLIBCXX_3.4"));
  const auto release = reinterpret_cast<void (*)(void*)>(dlvsym(RTLD_NEXT, "_ZdlPv", "GLIBCXX_3.4"));
  dlerror();
  if (allocate == nullptr || release == nullptr) return;
  asm volatile("mov %%rsp, %0" : "=r"(trial_frame));
  void* block = allocate(1);
  trial_frame = nullptr;
  release(block);
}

Allocator allocator_in_use() {
  Dl_info self{}, first{}, behind{};
  dladdr(&records, &self);
  // A program that takes malloc's address without being position-independent has only a stub of that name.
  const ElfW(Sym)* symbol = nullptr;
  if (dladdr1(real_symbol(RTLD_DEFAULT, "malloc"), &first, reinterpret_cast<void**>(const_cast<ElfW(Sym)**>(&symbol)),
              RTLD_DL_SYMENT) != 0 &&
      first.dli_fbase != self.dli_fbase && symbol != nullptr && symbol->st_shndx != SHN_UNDEF) {
    allocator_file = base_name(first.dli_fname);
    return Allocator::in_front;
  }
  dladdr(reinterpret_cast<void*>(next().malloc), &behind);
  allocator_file = behind.dli_fname != nullptr ? base_name(behind.dli_fname) : "";
  if (!allocator_file.starts_with("libc.so")) return Allocator::behind;
  return records.start() ? Allocator::glibc : Allocator::unrecorded;
}

[[gnu::constructor]] void start_recording() {
  const int saved = errno;
  const Allocator found = allocator_in_use();
  if (found == Allocator::glibc) try_operator_new();
  start_allocation_stacks();
  allocator = found;
  errno = saved;
}

}  // namespace
}  // namespace cuvet::heap

using namespace cuvet::heap;

CUVET_EXPORT void* malloc(std::size_t size) noexcept {
  if (is_recording()) return record(replaced.malloc(size), size, RETURN_ADDRESS_SLOT);
  if (trial_frame != nullptr) learn_from_trial(RETURN_ADDRESS_SLOT);
  return next().malloc(size);
}

CUVET_EXPORT void* calloc(std::size_t nmemb, std::size_t size) noexcept {
  return recorded(next().calloc(nmemb, size), nmemb * size, RETURN_ADDRESS_SLOT);
}

// A block is forgotten before it is freed: afterwards another thread may own its address.
CUVET_EXPORT void free(void* ptr) noexcept {
  if (has_watches.load(std::memory_order_relaxed)) end_watch(ptr, RETURN_ADDRESS_SLOT);
  forget(ptr);
  next().free(ptr);
}

CUVET_EXPORT void* realloc(void* ptr, std::size_t size) noexcept {
  forget(ptr);
  void* const block = next().realloc(ptr, size);
  const bool has_moved = block != ptr && (block != nullptr || size == 0);
  if (has_moved && has_watches.load(std::memory_order_relaxed)) end_watch(ptr, RETURN_ADDRESS_SLOT);
  return recorded(block, size, RETURN_ADDRESS_SLOT);
}

CUVET_EXPORT void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return recorded(next().aligned_alloc(alignment, size), size, RETURN_ADDRESS_SLOT);
}

CUVET_EXPORT void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return recorded(next().memalign(alignment, size), size, RETURN_ADDRESS_SLOT);
}

CUVET_EXPORT int posix_memalign(void** memptr, std::size_t alignment, std::size_t size) noexcept {
  const int result = next().posix_memalign(memptr, alignment, size);
  if (result == 0) recorded(*memptr, size, RETURN_ADDRESS_SLOT);
  return result;
}

// A program that asks how much it really got may use all of it.
CUVET_EXPORT std::size_t malloc_usable_size(void* ptr) noexcept {
  const std::size_t size = next().malloc_usable_size(ptr);
  recorded(ptr, size, RETURN_ADDRESS_SLOT);
  return size;
}
