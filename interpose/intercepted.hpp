// One call that a hook has caught.
#pragma once

#include <cerrno>
#include <cstring>

#include "interpose/session.hpp"

namespace cuvet {

class Intercepted {
 public:
  // `frame` points at the return address; the stack arguments lie above it.
  Intercepted(const Entry& entry, Word* registers, const Word* frame)
      : entry_(entry), registers_(registers), frame_(frame) {}

  // Makes the real call, once, and returns its result.
  int forward() {
    if (!std::exchange(forwarded_, true)) call_real();
    return static_cast<int>(result_);
  }
  // For --thorough, which alone may change a call: an argument among the first six, a second try, or a result in
  // place of the real call.
  void set_argument(std::size_t index, Word value) { registers_[index] = value; }
  void forward_again() {
    forwarded_ = false;
    forward();
  }
  void answer(int result) {
    forwarded_ = true;
    result_ = static_cast<Word>(result);
  }

  // What the hook returns. It restores errno.
  Word finish() {
    forward();
    errno_ = programs_errno_;
    return result_;
  }

  [[nodiscard]] const Entry& entry() const { return entry_; }
  [[nodiscard]] const Word* registers() const { return registers_; }
  [[nodiscard]] Address return_address() const { return Address{frame_[0]}; }
  [[nodiscard]] const Address* return_slot() const { return reinterpret_cast<const Address*>(frame_); }

  // Every argument that cuvet reads is an integer or a pointer, and so is one word.
  template <class T>
  [[nodiscard]] T argument(std::size_t index) const {
    T value;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T is often a pointer
    std::memcpy(&value, index < 6 ? registers_ + index : frame_ + index - 5, sizeof(T));
    return value;
  }

  // The rest is for driver handlers, which run only while there is a session.
  Session* session = nullptr;

  // The call that the program wrote. It unwinds the stack, so call it before taking the lock.
  Call call();
  [[nodiscard]] Stream stream(CUstream handle) const;
  [[nodiscard]] bool is_capturing(const Stream& stream) const;

  template <class Work>
  auto with_checker(Work work) {
    return session->locked([&] { return work(session->checker); });
  }
  template <class Work>
  auto with_model(Work work) {
    return session->locked([&] { return work(session->checker.model()); });
  }

 private:
  void call_real();

  const Entry& entry_;
  Word* registers_;
  const Word* frame_;
  int& errno_ = errno;
  int programs_errno_ = errno_;
  bool forwarded_ = false;
  Word result_ = 0;
  StackId stack_ = StackId::none;
};

}  // namespace cuvet
