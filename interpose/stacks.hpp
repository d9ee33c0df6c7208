// Host stacks: unwound with libunwind, and interned as raw addresses.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <span>
#include <unordered_map>

#include "interpose/python_frames.hpp"

namespace cuvet {

class Stacks {
 public:
  using Buffer = std::array<Address, 160>;

  // Loads libunwind privately: linking it would rebind the program's own _Unwind_* functions. Throws if it cannot.
  Stacks(const std::string& libunwind, unsigned depth);

  // This thread's return addresses, cuvet's own included. Call it with no lock held.
  std::span<const Address> unwind(Buffer& buffer) const;
  // This thread's stack from `return_address` outwards.
  StackId capture_from(Address return_address) { return with_script(capture_native(return_address)); }

  // A loop makes the same calls again and again, and checking that the return addresses still lie where they did is
  // much cheaper than unwinding. `anchor` is the caller's frame address. `recall` gives none if it has no match;
  // the caller then unwinds, and tells `remember` what it found.
  static StackId recall(const void* anchor);
  StackId remember(const void* anchor, StackId id);

  // This thread's frames with their registers, from here or from where a signal struck. It is slow.
  [[nodiscard]] std::vector<message::LiveFrame> live_frames(void* signal_context = nullptr) const;

  StackId intern(std::span<const Address> frames);
  // The same stack, followed by this thread's Python frames if it has any.
  StackId with_script(StackId native);
  RawStack frames(StackId id);
  // Those numbered `first` and up.
  std::vector<ScriptFrame> script_frames(std::size_t first);

  const PythonFrames python;

 private:
  struct Unwinder;

  StackId capture_native(Address return_address);
  StackId add(std::span<const Address> frames);

  const Unwinder* unwinder_;
  unsigned depth_;
  std::mutex mutex_;
  std::map<std::pair<StackId, const void*>, std::vector<std::pair<const Address*, Address>>> shapes_;  // by anchor
  std::deque<RawStack> stacks_;
  std::unordered_map<std::string_view, StackId> ids_;    // keyed by the bytes of an element of stacks_
  std::unordered_map<std::uint64_t, StackId> scripted_;  // by a fingerprint of both parts
  std::map<ScriptFrame, std::size_t> script_numbers_;
  std::vector<const ScriptFrame*> script_frames_;
};

}  // namespace cuvet
