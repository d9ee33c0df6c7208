// cuvet's own log (--debug). Findings never pass through it.
#pragma once

#include <string_view>

namespace cuvet::log {

void start(std::string_view level);
void info(std::string_view message);
void trace(std::string_view message);

// Checked before a trace message is built, so that the hot path pays one load.
inline bool tracing = false;

}  // namespace cuvet::log
