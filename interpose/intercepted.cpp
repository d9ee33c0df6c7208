#include "interpose/intercepted.hpp"

#include <utility>

#include "interpose/handles.hpp"

namespace cuvet {

void Intercepted::set_argument(std::size_t index, Word value) {
  if (first_words_ == registers_) {
    // Not memcpy: AddressSanitizer's would object to the words that are not arguments.
    for (std::size_t i = 0; i < changed_.size(); ++i) changed_[i] = static_cast<const volatile Word&>(word(i));
    first_words_ = changed_.data();
    later_words_ = changed_.data() + in_registers;
  }
  changed_.at(index) = value;
}

void Intercepted::restore_arguments(bool again) {
  first_words_ = registers_;
  later_words_ = frame_ + 1;
  if (again) forwarded_ = false;
}

int Intercepted::forward() {
  if (entry_.real == nullptr) answer(status::not_supported);
  if (!std::exchange(forwarded_, true)) {
    errno_ = programs_errno_;
    result_ = [this]<std::size_t... i>(std::index_sequence<i...>) {
      return reinterpret_cast<Word (*)(decltype(Word{i})...)>(entry_.real)(word(i)...);
    }
    (std::make_index_sequence<in_registers + on_stack>());
    programs_errno_ = errno_;
  }
  return static_cast<int>(result_);
}

void Intercepted::answer(int result) {
  forwarded_ = true;
  result_ = static_cast<Word>(result);
}

Word Intercepted::finish() {
  forward();
  errno_ = programs_errno_;
  return result_;
}

Call Intercepted::call_without_stack() const {
  if (this_thread.runtime_depth > 0) return this_thread.runtime.call();
  return {entry_.traits.name, Api::driver, StackId::none, entry_.traits.kind};
}

Call Intercepted::call() {
  RuntimeCall& runtime = this_thread.runtime;
  if (this_thread.runtime_depth > 0 && runtime.stack == StackId::none && runtime.return_slot != nullptr)
    runtime.stack = session_->capture_from(runtime.return_slot);
  Call call = call_without_stack();
  if (call.stack != StackId::none) return call;
  if (stack_ == StackId::none) stack_ = session_->capture_from(return_slot());
  call.stack = stack_;
  return call;
}

Stream Intercepted::stream(CUstream handle) {
  static std::atomic<std::uint64_t> next_own_stream = std::uint64_t{1} << 63;
  if (handle == CU_STREAM_PER_THREAD || (handle == nullptr && this_thread.per_thread_call)) {
    if (this_thread.own_stream == Handle::none) this_thread.own_stream = Handle{next_own_stream++};
    return {driver().current_context(), this_thread.own_stream, true};
  }
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return {driver().current_context(), Stream::legacy};
  context = handles().stream_contexts.find(handle).value_or(Handle::none);
  return {context != Handle::none ? context : driver().current_context(), handle_of(handle)};
}

Stream Intercepted::stream() {
  const std::optional<std::uint8_t> position = entry_.handler.stream_position;
  return stream(position ? argument<CUstream>(*position) : nullptr);
}

}  // namespace cuvet
