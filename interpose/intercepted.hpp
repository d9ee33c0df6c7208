// One call that a hook has caught.
#pragma once

#include <array>
#include <cstring>

#include "interpose/functions.hpp"
#include "session/session.hpp"

namespace cuvet {

class Intercepted {
 public:
  // `frame` points at the return address; the stack arguments lie above it.
  Intercepted(const Entry& entry, const Word* registers, const Word* frame)
      : entry_(entry), registers_(registers), frame_(frame) {}
  Intercepted(const Intercepted&) = delete;
  Intercepted& operator=(const Intercepted&) = delete;

  // Makes the real call, once, and returns its result.
  int forward();
  // Takes `result` in place of the real call.
  void answer(int result);
  // Undoes every `set_argument`. With `again`, the next `forward` makes the real call a second time.
  void restore_arguments(bool again);
  // What the hook returns. It restores errno.
  Word finish();

  // Every argument that cuvet reads is an integer or a pointer, and so is one word.
  template <class T>
  [[nodiscard]] T argument(std::size_t index) const {
    T value;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T is often a pointer
    std::memcpy(&value, &word(index), sizeof(T));
    return value;
  }
  void set_argument(std::size_t index, Word value);

  [[nodiscard]] const Entry& entry() const { return entry_; }
  [[nodiscard]] const Word* registers() const { return registers_; }
  [[nodiscard]] Address return_address() const { return Address{frame_[0]}; }
  [[nodiscard]] const Address* return_slot() const { return reinterpret_cast<const Address*>(frame_); }

  // The rest is for the driver's calls, which are handled only while there is a session.
  void attach(Session& session) { session_ = &session; }
  [[nodiscard]] Session& session() const { return *session_; }

  // The call that the program wrote. The first time, this may unwind the stack.
  Call call();
  [[nodiscard]] Call call_without_stack() const;

  // The stream that this thread means by `handle`. A failure of the call is then taken as one of the stream's context.
  Stream stream(CUstream handle);
  // The same for the function's CUstream parameter, or the default stream if it has none.
  Stream stream();
  [[nodiscard]] bool takes_stream() const { return entry_.handler.stream_position.has_value(); }

  // The context that the call is about, if that need not be the current one.
  Handle context{};

 private:
  // No CUDA function takes more than 12 words on the stack, and one that takes fewer ignores the rest.
  static constexpr std::size_t in_registers = 6, on_stack = 12;

  [[nodiscard]] const Word& word(std::size_t index) const {
    return index < in_registers ? first_words_[index] : later_words_[index - in_registers];
  }

  const Entry& entry_;
  const Word* registers_;
  const Word* frame_;
  // The arguments to forward: the program's own, until one is changed in a copy.
  const Word *first_words_ = registers_, *later_words_ = frame_ + 1;
  std::array<Word, in_registers + on_stack> changed_;
  Session* session_ = nullptr;
  int& errno_ = errno;  // each use of the macro is a call
  int programs_errno_ = errno_;
  bool forwarded_ = false;
  Word result_ = 0;
  StackId stack_ = StackId::none;
};

}  // namespace cuvet
