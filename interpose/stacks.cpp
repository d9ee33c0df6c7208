#include "interpose/stacks.hpp"

#include <dlfcn.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include <algorithm>

#include "interpose/fork_barrier.hpp"
#include "interpose/functions.hpp"
#include "interpose/loaded_files.hpp"

namespace cuvet {
namespace {

// Frames of cuvet, CUPTI and the driver that lie below the program's.
constexpr unsigned own_frames = 20;
// A program with endlessly many stacks (a recursive one, say) gets short ones from here on.
constexpr std::size_t max_full_stacks = 50'000, short_depth = 4;

// Where each return address of a stack lies.
using Shape = std::vector<std::pair<const Address*, Address>>;

// A stack that this thread has had lately. Learning its shape is slow, so it must first come up often.
struct Habit {
  const void* anchor = nullptr;
  StackId id = StackId::none;
  unsigned repeats = 0;
  const Shape* shape = nullptr;
};
constexpr unsigned habit_repeats = 256;
constexpr std::size_t max_shapes = 4096;
constinit thread_local std::array<Habit, 8> habits [[gnu::tls_model("initial-exec")]] = {};

std::string_view key_of(std::span<const Address> frames) {
  return {reinterpret_cast<const char*>(frames.data()), frames.size_bytes()};
}

// libunwind's own test of an address goes through a pipe, whose descriptors the program may have closed and reused.
int access_word(unw_addr_space_t, unw_word_t address, unw_word_t* value, int write, void*) {
  static constinit thread_local std::array<unw_word_t, 8> good_pages [[gnu::tls_model("initial-exec")]] = {};
  const unw_word_t page = address / 4096;
  unw_word_t& known = good_pages[page % good_pages.size()];
  if (page == 0 || (known != page && !is_readable(Address{address}))) return -UNW_EINVAL;
  known = page;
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

std::vector<message::LiveFrame> Stacks::live_frames(void* signal_context) const {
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
  std::vector<message::LiveFrame> frames;
  do {
    if (!frames.empty()) frames.back().cfa = read(UNW_REG_SP);
    frames.push_back({read(UNW_REG_IP), read(UNW_REG_SP), read(UNW_X86_64_RBP)});
  } while (frames.size() < depth_ + 2 * own_frames && unwinder_->step(&cursor) > 0);
  return frames;
}

std::span<const Address> Stacks::unwind(Buffer& buffer) const {
  if (unwinder_->must_step) {
    std::size_t count = 0;
    for (const message::LiveFrame& frame : live_frames()) {
      if (count < buffer.size()) buffer[count++] = frame.pc;
    }
    return std::span(buffer).first(count);
  }
  const ForkBarrier barrier;
  const int count =
      unwinder_->backtrace(reinterpret_cast<void**>(buffer.data()), static_cast<int>(depth_ + own_frames));
  return std::span(buffer).first(static_cast<std::size_t>(std::max(count, 0)));
}

[[gnu::noinline]] StackId Stacks::capture_native(Address return_address) {
  const void* anchor = __builtin_frame_address(0);
  if (const StackId known = recall(anchor); known != StackId::none) return known;
  Buffer buffer;
  const std::span<const Address> all = unwind(buffer);
  const auto first = std::find(all.begin(), all.end(), return_address);
  // Not a tail call: the frame at the anchor must still be there.
  const volatile StackId id =
      first != all.end() ? remember(anchor, intern({first, all.end()})) : intern({&return_address, 1});
  return id;
}

StackId Stacks::intern(std::span<const Address> frames) {
  frames = frames.first(std::min<std::size_t>(frames.size(), depth_));
  const std::lock_guard lock(mutex_);
  if (stacks_.size() >= max_full_stacks && !ids_.contains(key_of(frames)))
    frames = frames.first(std::min(frames.size(), short_depth));
  return add(frames);
}

StackId Stacks::with_script(StackId native) {
  const std::uint64_t script = python.fingerprint(depth_);
  if (script == 0 || native == StackId::none) return native;
  const std::uint64_t key = script + static_cast<std::uint64_t>(native);
  const std::lock_guard lock(mutex_);
  if (const auto known = scripted_.find(key); known != scripted_.end()) return known->second;
  if (scripted_.size() >= max_full_stacks) return native;

  RawStack whole = stacks_.at(static_cast<std::size_t>(native) - 1);
  for (ScriptFrame& frame : python.read(depth_)) {
    const auto [entry, is_new] = script_numbers_.try_emplace(std::move(frame), script_frames_.size());
    if (is_new) script_frames_.push_back(&entry->first);
    whole.push_back(first_script_frame + entry->second);
  }
  return scripted_[key] = add(whole);
}

std::vector<ScriptFrame> Stacks::script_frames(std::size_t first) {
  const std::lock_guard lock(mutex_);
  std::vector<ScriptFrame> frames;
  for (const ScriptFrame* frame : std::span(script_frames_).subspan(first)) frames.push_back(*frame);
  return frames;
}

StackId Stacks::add(std::span<const Address> frames) {
  if (const auto known = ids_.find(key_of(frames)); known != ids_.end()) return known->second;
  stacks_.emplace_back(frames.begin(), frames.end());
  return ids_[key_of(stacks_.back())] = static_cast<StackId>(stacks_.size());
}

StackId Stacks::recall(const void* anchor) {
  // Innermost first: each place is read only once the frame that holds it is known to be there.
  const auto is_in_place = [](const auto& entry) { return *entry.first == entry.second; };
  for (const Habit& habit : habits) {
    if (habit.anchor == anchor && habit.shape != nullptr &&
        std::all_of(habit.shape->begin(), habit.shape->end(), is_in_place))
      return habit.id;
  }
  return StackId::none;
}

StackId Stacks::remember(const void* anchor, StackId id) {
  Habit& habit = habits[static_cast<std::size_t>(id) % habits.size()];
  if (habit.id != id || habit.anchor != anchor) habit = {anchor, id};
  if (++habit.repeats != habit_repeats) return id;

  Shape shape;
  for (const message::LiveFrame& frame : live_frames()) {
    const auto* place = reinterpret_cast<const Address*>(raw(frame.rsp)) - 1;
    if (place <= anchor) continue;
    // A signal's frame keeps its return address elsewhere.
    if (*place != frame.pc) return id;
    shape.emplace_back(place, frame.pc);
  }
  // The shape must reach as far as the stack that it stands for.
  const RawStack whole = frames(id);
  if (whole.empty() ||
      std::none_of(shape.begin(), shape.end(), [&](const auto& entry) { return entry.second == whole.back(); }))
    return id;
  const std::lock_guard lock(mutex_);
  if (shapes_.size() < max_shapes) habit.shape = &shapes_.try_emplace({id, anchor}, std::move(shape)).first->second;
  return id;
}

RawStack Stacks::frames(StackId id) {
  const std::lock_guard lock(mutex_);
  return id == StackId::none ? RawStack() : stacks_.at(static_cast<std::size_t>(id) - 1);
}

}  // namespace cuvet
