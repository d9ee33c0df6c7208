// What the driver logs about the program's calls that fail. Drivers for CUDA 12.9 and newer keep such a log.
#pragma once

#include <string>

namespace cuvet::driver_log {

// It takes the loader's lock.
void subscribe();

// The driver calls this on the thread whose call is failing.
void note_error(std::string_view message);

// The driver's reasons for failing the call that this thread is finishing; empty if it gave none.
std::string take();

}  // namespace cuvet::driver_log
