#include "interpose/intercepted.hpp"

namespace cuvet {

void Intercepted::call_real() {
  if (entry_.real == nullptr) return answer(status::not_supported);
  // No CUDA function takes more than 12 words on the stack, and one that takes fewer ignores the rest.
  const auto call = [this]<std::size_t... i>(std::index_sequence<i...>) {
    return reinterpret_cast<Word (*)(decltype(Word{i})...)>(entry_.real)(argument<Word>(i)...);
  };
  errno_ = programs_errno_;
  result_ = call(std::make_index_sequence<18>());
  programs_errno_ = errno_;
}

Call Intercepted::call() {
  const bool in_runtime = this_thread.runtime_depth > 0;
  if (stack_ == StackId::none && in_runtime) stack_ = this_thread.runtime_stack;
  if (stack_ == StackId::none) stack_ = session->stacks.capture_from(return_slot());
  if (in_runtime) return {this_thread.runtime->name, Api::runtime, stack_};
  return {entry_.name.substr(0, entry_.name.find('_')), Api::driver, stack_};
}

Stream Intercepted::stream(CUstream handle) const {
  const Handle context = session->driver.current_context();
  if (handle != CU_STREAM_PER_THREAD && (handle != nullptr || !this_thread.per_thread_call)) {
    return {context, handle == nullptr ? Stream::legacy : handle_of(handle)};
  }
  static std::atomic<std::uint64_t> next = std::uint64_t{1} << 63;
  if (this_thread.own_stream == Handle::none) this_thread.own_stream = Handle{next++};
  return {context, this_thread.own_stream, true};
}

bool Intercepted::is_capturing(const Stream& stream) const {
  if (session->captures.load(std::memory_order_relaxed) == 0 || stream.handle == Stream::legacy) return false;
  CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
  session->driver.is_capturing(to_driver(stream), &state);
  return state != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace cuvet
