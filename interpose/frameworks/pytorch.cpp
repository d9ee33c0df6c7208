// PyTorch's caching allocator tells of each tensor through its trace tracker, and its autograd engine of each pass.
#include <dlfcn.h>

#include <functional>

#include "interpose/frameworks/frameworks.hpp"

namespace cuvet {
namespace {

// The start of c10's TraceEntry.
struct TraceEntry {
  enum class Action : int { allocated, freed, free_completed, block_allocated, block_freed, block_mapped };

  Action action;
  std::int8_t device;
  Address address;
  std::array<void*, 2> context;
  void* stream;
  Bytes size;                         // as it was asked for
  std::array<std::uint64_t, 2> pool;  // zero but for a private pool, such as a graph's
};
using Tracker = std::function<void(const TraceEntry&)>;

constexpr std::string_view allocator_library = "libc10_cuda";

// The block for which this thread attached the tracker. The allocator's next entry must describe it.
constinit thread_local Memory::Extent first_block [[gnu::tls_model("initial-exec")]];
std::atomic<bool> is_trace_understood;

void tell_pytorch_is_unknown(Session& session) {
  session.gap({"the bounds and lifetimes of tensors: this build of PyTorch's allocator is not known",
               "use PyTorch's own wheel, 2.8 or newer, or set PYTORCH_NO_CUDA_MEMORY_CACHING=1"});
}

void check_first_entry(const TraceEntry& entry, Session& session) {
  using Action = TraceEntry::Action;
  const Memory::Extent block = std::exchange(first_block, {});
  is_trace_understood = entry.address == block.start &&
                        (entry.action == Action::block_allocated
                             ? entry.size == block.size
                             : entry.action == Action::block_mapped && entry.size != 0 && entry.size % block.size == 0);
  if (!is_trace_understood) tell_pytorch_is_unknown(session);
}

[[gnu::noinline]] void on_trace(const TraceEntry& entry) {
  Session* session = Session::current();
  if (session == nullptr || entry.action == TraceEntry::Action::free_completed) return;
  const Address* slot = static_cast<const Address*>(__builtin_frame_address(0)) + 1;
  guarded_keeping_errno([&] {
    if (first_block.size != 0) return check_first_entry(entry, *session);
    if (!is_trace_understood.load(std::memory_order_relaxed)) return;
    if (entry.action == TraceEntry::Action::allocated)
      session->tensor_made(Framework::pytorch, {entry.address, entry.size}, (entry.pool[0] | entry.pool[1]) != 0, slot);
    if (entry.action == TraceEntry::Action::freed) session->tensor_freed(entry.address, slot);
  });
}

// The tracker's place in the allocator's virtual table differs by release, so it is called by its symbol.
bool attach_tracker(Session& session, Address in_library) {
  const std::vector<Address> found = session.find_symbols(
      in_library, {{"_ZN3c104cuda20CUDACachingAllocator9allocatorE"},
                   {"_ZTVN3c104cuda20CUDACachingAllocator6Native22NativeCachingAllocatorE"},
                   {"6Native22NativeCachingAllocator27attachAllocatorTraceTrackerESt8functionIFvRK", "10TraceEntryEEE"},
                   // An entry names its pool if the function that makes it is given one.
                   {"6Native22DeviceCachingAllocator12record_traceE", "St4pairIyyE"}});
  if (found.empty() || std::ranges::count(found, Address{}) != 0) return false;
  auto* allocator = *reinterpret_cast<Address* const*>(raw(found[0]));
  constexpr Bytes table_header = 16;
  if (allocator == nullptr || *allocator != found[1] + table_header) return false;
  reinterpret_cast<void (*)(void*, Tracker)>(raw(found[2]))(allocator, on_trace);
  return true;
}

bool is_in_allocator_library(Address caller) {
  static std::atomic<std::uint64_t> generation;
  static std::atomic<Address> begin, end;
  if (const std::uint64_t now = loader_generation(); generation != now) {
    for (const LoadedFile& file : loaded_files()) {
      if (base_name(file.path).starts_with(allocator_library)) std::tie(begin, end) = std::tie(file.begin, file.end);
    }
    generation = now;
  }
  return caller >= begin && caller < end;
}

// RTLD_NEXT does not see a library that Python loaded RTLD_LOCAL.
void* real_function(const char* name, const void* own) noexcept {
  void* found = real_symbol(RTLD_NEXT, name);
  for (const LoadedFile& file : found == nullptr ? loaded_files() : std::vector<LoadedFile>()) {
    void* handle = contains(file.path, ".so") ? dlopen(file.path.c_str(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (handle == nullptr) continue;
    found = real_symbol(handle, name);
    if (found != nullptr && found != own) break;
    dlclose(handle);
  }
  dlerror();
  return found;
}

void note_backward_pass(bool begins) noexcept {
  if (Session* session = Session::current()) guarded_keeping_errno([&] { session->backward_pass(begins); });
}

}  // namespace

void watch_pytorch(Intercepted& hook, Address start, Bytes size) {
  static std::atomic<bool> has_tried;
  const Address* runtime_slot = this_thread.runtime_depth > 0 ? this_thread.runtime.return_slot : nullptr;
  const Address caller = runtime_slot != nullptr ? *runtime_slot : hook.return_address();
  if (has_tried || !is_in_allocator_library(caller)) return;
  // Each tensor is then an allocation of its own.
  const std::string_view uncached = environment_value("PYTORCH_NO_CUDA_MEMORY_CACHING");
  if (has_tried.exchange(true) || (!uncached.empty() && uncached != "0")) return;
  if (!attach_tracker(hook.session(), caller)) return tell_pytorch_is_unknown(hook.session());
  first_block = {start, size};
}

}  // namespace cuvet

// torch::autograd::Engine::execute, which waits while other threads run the pass. Its name holds its parameters' types,
// so a release that changes them is left alone. PyTorch's exceptions pass through, so nothing here has a destructor.
#define CUVET_ENGINE_EXECUTE \
  "_ZN5torch8autograd6Engine7executeERKSt6vectorINS0_4EdgeESaIS3_EERKS2_IN2at6TensorESaIS9_EEbbbS7_"
CUVET_EXPORT void* cuvet_engine_execute(void*, void*, void*, void*, bool, bool, bool, void*) asm(CUVET_ENGINE_EXECUTE);

void* cuvet_engine_execute(void* result, void* engine, void* roots, void* inputs, bool keeps_graph, bool creates_graph,
                           bool accumulates, void* outputs) {
  using namespace cuvet;
  using Execute = decltype(&cuvet_engine_execute);
  static std::atomic<void*> real;
  if (real == nullptr) real = real_function(CUVET_ENGINE_EXECUTE, reinterpret_cast<void*>(cuvet_engine_execute));
  note_backward_pass(true);
  reinterpret_cast<Execute>(real.load())(result, engine, roots, inputs, keeps_graph, creates_graph, accumulates,
                                         outputs);
  note_backward_pass(false);
  return result;
}
