#include "session/device/driver_log.hpp"

#include <cstring>

#include "session/device/driver.hpp"
#include "session/thread.hpp"

namespace cuvet::driver_log {
namespace {

constinit thread_local std::array<char, 320> sentence = {};

}  // namespace

void subscribe() {
  const CUlogsCallback callback = [](void*, CUlogLevel level, char* message, std::size_t size) {
    if (level == CU_LOG_LEVEL_ERROR && message != nullptr) note_error({message, strnlen(message, size)});
  };
  CUlogsCallbackHandle handle = nullptr;
  DriverFunction<decltype(cuLogsRegisterCallback)>("cuLogsRegisterCallback")(callback, nullptr, &handle);
}

void note_error(std::string_view message) {
  const bool is_programs = !this_thread.in_cuvet && (this_thread.driver_depth > 0 || this_thread.runtime_depth > 0);
  // After its reasons the driver logs the code that it returns, which the report has already.
  if (!is_programs || message.starts_with("Returning ")) return;
  sentence[trim(message).copy(sentence.data(), sentence.size() - 1)] = '\0';
  this_thread.runtime.has_logged = true;
}

std::string take() { return std::exchange(this_thread.runtime.has_logged, false) ? sentence.data() : ""; }

}  // namespace cuvet::driver_log
