#include "session/host/stacks.hpp"

#include <dlfcn.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include <algorithm>

#include "session/host/fork_barrier.hpp"
#include "session/host/loaded_files.hpp"
#include "session/host/symbols.hpp"

namespace cuvet {
namespace {

// Frames of cuvet, CUPTI, the runtime and the driver that lie below the program's.
constexpr unsigned own_frames = 40;
// A program with endlessly many stacks (a recursive one, say) gets short ones from here on.
constexpr std::size_t max_full_stacks = 50'000, short_depth = 4;
constexpr std::uint64_t id_mask = (1U << 18) - 1;

std::string_view key_of(std::span<const Address> frames) {
  return {reinterpret_cast<const char*>(frames.data()), frames.size_bytes()};
}

// libunwind's own test of an address goes through a pipe, whose descriptors the program may have closed and reused.
int access_word(unw_addr_space_t, unw_word_t address, unw_word_t* value, int write, void*) {
  if (!was_readable(Address{address})) return -UNW_EINVAL;
  auto* word = reinterpret_cast<unw_word_t*>(address);
  *(write != 0 ? word : value) = *(write != 0 ? value : word);  // it writes only to its own copy of the registers
  return 0;
}

}  // namespace

#define SPELLING(symbol) #symbol
#define UNWIND(library, symbol) reinterpret_cast<decltype(&(symbol))>(real_symbol(library, SPELLING(symbol)))

struct Stacks::Unwinder {
  void* library;
  decltype(&unw_backtrace) backtrace = UNWIND(library, unw_backtrace);
  decltype(&unw_tdep_getcontext) get_context = UNWIND(library, unw_tdep_getcontext);
  decltype(&unw_init_local2) start = UNWIND(library, unw_init_local2);
  decltype(&unw_step) step = UNWIND(library, unw_step);
  decltype(&unw_get_reg) get_register = UNWIND(library, unw_get_reg);
  // unw_backtrace's cache is freed so late in a thread's exit that ThreadSanitizer crashes on its lock.
  bool must_step = real_symbol(RTLD_DEFAULT, "__tsan_init") != nullptr;
};

Stacks::Stacks(const std::string& libunwind, unsigned depth) : depth_(depth) {
  void* library = dlopen(libunwind.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  unwinder_ = new Unwinder{library};
  UNWIND(library, unw_get_accessors)(*UNWIND(library, unw_local_addr_space))->access_mem = access_word;
}

std::vector<LiveFrame> Stacks::live_frames(void* signal_context) const {
  const ForkBarrier barrier;
  unw_context_t context;
  unw_cursor_t cursor;
  unwinder_->get_context(&context);
  if (signal_context != nullptr) context.uc_mcontext = static_cast<ucontext_t*>(signal_context)->uc_mcontext;
  unwinder_->start(&cursor, &context, signal_context != nullptr ? UNW_INIT_SIGNAL_FRAME : 0);
  const auto read = [&](unw_regnum_t which) {
    unw_word_t value = 0;
    unwinder_->get_register(&cursor, which, &value);
    return Address{value};
  };
  std::vector<LiveFrame> frames;
  do {
    if (!frames.empty()) frames.back().cfa = read(UNW_REG_SP);
    frames.push_back({read(UNW_REG_IP), read(UNW_REG_SP), read(UNW_X86_64_RBP)});
  } while (frames.size() < depth() + 2 * own_frames && unwinder_->step(&cursor) > 0);
  return frames;
}

std::span<const Address> Stacks::return_addresses(std::span<Address> buffer) const {
  if (unwinder_->must_step) {
    std::size_t count = 0;
    for (const LiveFrame& frame : live_frames()) {
      if (count < buffer.size()) buffer[count++] = frame.pc;
    }
    return buffer.first(count);
  }
  const ForkBarrier barrier;
  const int count = unwinder_->backtrace(reinterpret_cast<void**>(buffer.data()), static_cast<int>(buffer.size()));
  return buffer.first(static_cast<std::size_t>(std::max(count, 0)));
}

StackId Stacks::unwind(const Address* anchor, const Chooser& choose) {
  std::vector<Address> buffer(depth() + own_frames);
  const std::span<const Address> chosen = choose(return_addresses(buffer));
  if (chosen.empty()) return StackId::none;
  const StackId id = intern(chosen);
  std::unique_lock lock(mutex_);
  const bool is_frequent = shapes_.has_become_frequent(anchor, id);
  lock.unlock();
  if (is_frequent) learn_shape(anchor, id);
  return id;
}

void Stacks::learn_shape(const Address* anchor, StackId id) {
  std::vector<StackShapes::Frame> shape;
  for (const LiveFrame& frame : live_frames()) {
    const auto* place = reinterpret_cast<const Address*>(raw(frame.rsp)) - 1;
    if (shape.empty() && place != anchor) continue;
    // A signal's frame keeps its return address elsewhere.
    if (*place != frame.pc) break;
    shape.push_back({place, frame.pc});
  }
  // The shape reaches as far as the stack that it stands for, and no further.
  const RawStack whole = frames(id);
  const auto found = std::search(shape.begin(), shape.end(), whole.begin(), whole.end(),
                                 [](const StackShapes::Frame& frame, Address a) { return frame.return_address == a; });
  if (found == shape.end()) return;
  shape.erase(found + std::ssize(whole), shape.end());
  const std::lock_guard lock(mutex_);
  shapes_.learn(id, shape);
}

StackId Stacks::intern(std::span<const Address> frames) {
  frames = frames.first(std::min<std::size_t>(frames.size(), depth()));
  const std::lock_guard lock(mutex_);
  if (stacks_.size() >= max_full_stacks && !ids_.contains(key_of(frames)))
    frames = frames.first(std::min(frames.size(), short_depth));
  return add(frames);
}

StackId Stacks::with_python_frames(StackId native) {
  const StackId caller = backward_passes.caller();
  const std::uint64_t python_part =
      python.fingerprint(depth_) ^ static_cast<std::uint64_t>(caller) * 0xC2B2'AE3D'27D4'EB4F;
  if (python_part == 0) return native;
  const std::uint64_t key = python_part ^ static_cast<std::uint64_t>(native) * 0x9E37'79B9'7F4A'7C15;
  std::atomic<std::uint64_t>& recent = recent_with_python_[key % recent_with_python_.size()];
  if (const std::uint64_t id = recent.load(std::memory_order_relaxed) ^ (key & ~id_mask); id != 0 && id <= id_mask)
    return static_cast<StackId>(id);
  const StackId id = add_python_frames(native, caller, key);
  if (static_cast<std::uint64_t>(id) <= id_mask)
    recent.store((key & ~id_mask) | static_cast<std::uint64_t>(id), std::memory_order_relaxed);
  return id;
}

StackId Stacks::add_python_frames(StackId native, StackId caller, std::uint64_t key) {
  const std::lock_guard lock(mutex_);
  if (const auto known = with_python_.find(key); known != with_python_.end()) return known->second;
  if (with_python_.size() >= max_full_stacks) return native;

  RawStack whole = stored(native);
  for (PythonFrame& frame : python.read(depth_)) {
    const auto [entry, is_new] = python_frame_numbers_.try_emplace(std::move(frame), python_frames_.size());
    if (is_new) python_frames_.push_back(&entry->first);
    whole.push_back(first_python_frame + entry->second);
  }
  for (const Address frame : stored(caller)) whole.push_back(frame);
  return with_python_[key] = add(whole);
}

std::vector<PythonFrame> Stacks::python_frames(std::size_t first) {
  const std::lock_guard lock(mutex_);
  std::vector<PythonFrame> frames;
  for (const PythonFrame* frame : std::span(python_frames_).subspan(first)) frames.push_back(*frame);
  return frames;
}

StackId Stacks::add(std::span<const Address> frames) {
  if (const auto known = ids_.find(key_of(frames)); known != ids_.end()) return known->second;
  stacks_.emplace_back(frames.begin(), frames.end());
  return ids_[key_of(stacks_.back())] = static_cast<StackId>(stacks_.size());
}

RawStack Stacks::frames(StackId id) {
  const std::lock_guard lock(mutex_);
  return stored(id);
}

RawStack Stacks::stored(StackId id) const {
  return id == StackId::none ? RawStack() : stacks_.at(static_cast<std::size_t>(id) - 1);
}

}  // namespace cuvet
