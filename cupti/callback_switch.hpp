// Turns a CUPTI callback off, and perhaps on again for good. CUPTI drops the exit of a call in progress when its
// callback goes off, so that waits for the admitted calls to leave. It takes no lock, since CUPTI has its own.
#pragma once

#include <atomic>

namespace cuvet::cupti {

class CallbackSwitch {
 public:
  explicit constexpr CallbackSwitch(void (*enable)(bool)) : enable_(enable) {}

  // At a call's entry. If it is admitted, its exit will be reported too, and must call `leave`.
  bool admit() {
    int state = state_;
    while (state >= 0) {
      if (is_closing_) return false;
      if (state_.compare_exchange_weak(state, state + 1)) return true;
    }
    return state == on_for_good;
  }

  void leave() {
    int state = state_;
    while (state > 0 && !state_.compare_exchange_weak(state, state - 1)) {
    }
    int none = 0;
    if (!is_closing_ || !state_.compare_exchange_strong(none, off)) return;
    enable_(false);
    is_disabled_ = true;
    if (is_kept_) enable_again();
  }

  // From inside an admitted call.
  void turn_off() { is_closing_ = true; }

  void keep_on() {
    is_kept_ = true;
    int state = state_;
    while (state >= 0 && !state_.compare_exchange_weak(state, on_for_good)) {
    }
    enable_again();
  }

  [[nodiscard]] bool is_kept_on() const { return is_kept_.load(std::memory_order_relaxed); }

 private:
  static constexpr int off = -1, on_for_good = -2;

  void enable_again() {
    if (!is_disabled_.exchange(false)) return;
    enable_(true);
    state_ = on_for_good;
  }

  void (*enable_)(bool);
  std::atomic<int> state_ = 0;  // one of those two, or the number of admitted calls in progress
  std::atomic<bool> is_closing_ = false, is_disabled_ = false, is_kept_ = false;
};

}  // namespace cuvet::cupti
