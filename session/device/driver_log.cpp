#include "session/device/driver_log.hpp"

#include <cstring>

#include "session/device/driver.hpp"
#include "session/thread.hpp"

namespace cuvet::driver_log {
namespace {

// The reasons that the driver gave for the last of its calls that gave any.
struct Reasons {
  std::array<char, 400> text = {};
  std::size_t size = 0;
  bool is_complete = false;

  void append(std::string_view words) { size += words.copy(text.data() + size, text.size() - size); }
};

constinit thread_local Reasons reasons;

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
  if (!is_programs) return;
  // After its reasons the driver logs the code that it returns, which the report has already.
  if (message.starts_with("Returning ")) {
    reasons.is_complete = true;
    return;
  }
  if (!std::exchange(this_thread.runtime.has_logged, true) || reasons.is_complete) reasons = {};
  if (reasons.size != 0) reasons.append(". ");
  reasons.append(trim(message));
}

std::string take() {
  return {reasons.text.data(), std::exchange(this_thread.runtime.has_logged, false) ? reasons.size : 0};
}

}  // namespace cuvet::driver_log
