// Host stacks: unwound with libunwind, and interned as raw addresses.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <unordered_map>

#include "session/host/backward_passes.hpp"
#include "session/host/python_frames.hpp"
#include "session/host/stack_shapes.hpp"

namespace cuvet {

class Stacks {
 public:
  // Loads libunwind privately: linking it would rebind the program's own _Unwind_* functions. Throws if it cannot.
  Stacks(const std::string& libunwind, unsigned depth);

  // This thread's stack, from the return address in `slot` outwards. Call it with no lock held.
  StackId capture_from(const Address* slot) {
    return capture(slot, [slot](std::span<const Address> all) {
      const auto first = std::find(all.begin(), all.end(), *slot);
      return first != all.end() ? std::span(first, all.end()) : std::span(slot, 1);
    });
  }

  // The same, with the frames that `choose` takes from all of the thread's. `anchor` holds a return address, which is
  // no further out than the first of them.
  template <class Choose>
  StackId capture(const Address* anchor, Choose choose) {
    const StackId known = shapes_.recall(anchor);
    const StackId native = known != StackId::none ? known : unwind(anchor, choose);
    return python.is_present() ? with_python_frames(native) : native;
  }

  // This thread's frames with their registers, from here or from where a signal struck. It is slow.
  [[nodiscard]] std::vector<LiveFrame> live_frames(void* signal_context = nullptr) const;

  StackId intern(std::span<const Address> frames);
  // The same stack, followed by this thread's Python frames if it has any. `native` may be none.
  StackId with_python_frames(StackId native);
  RawStack frames(StackId id);
  // Those numbered `first` and up.
  std::vector<PythonFrame> python_frames(std::size_t first);

  const PythonFrames python;
  BackwardPasses backward_passes;

 private:
  struct Unwinder;

  using Chooser = std::function<std::span<const Address>(std::span<const Address>)>;

  // A backward pass's node lies below the many frames of PyTorch's dispatcher.
  [[nodiscard]] unsigned depth() const { return backward_passes.caller() != StackId::none ? 2 * depth_ : depth_; }
  StackId unwind(const Address* anchor, const Chooser& choose);
  std::span<const Address> return_addresses(std::span<Address> buffer) const;
  void learn_shape(const Address* anchor, StackId id);
  StackId add_python_frames(StackId native, StackId caller, std::uint64_t key);
  [[nodiscard]] RawStack stored(StackId id) const;
  StackId add(std::span<const Address> frames);

  const Unwinder* unwinder_;
  unsigned depth_;
  // Recent entries of `with_python_`, to be read with no lock: the top of the key above the id.
  std::array<std::atomic<std::uint64_t>, 4096> recent_with_python_ = {};
  StackShapes shapes_;
  std::mutex mutex_;
  std::deque<RawStack> stacks_;
  std::unordered_map<std::string_view, StackId> ids_;       // keyed by the bytes of an element of stacks_
  std::unordered_map<std::uint64_t, StackId> with_python_;  // by a fingerprint of both parts
  std::map<PythonFrame, std::size_t> python_frame_numbers_;
  std::vector<const PythonFrame*> python_frames_;
};

}  // namespace cuvet
