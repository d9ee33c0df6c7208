// Return addresses as functions, files and lines.
#pragma once

#include "inspect/address_space.hpp"
#include "report/record.hpp"

namespace cuvet {

// The frames of one return address: its inlined calls, innermost first, then its function.
Frames frames_at(const Place& place);

// The stack as the user wrote it, without the frames of cuvet, CUDA, nvcc's stubs and libc's start-up.
Frames user_frames(const Places& stack);

// Whether the place is in the code that nvcc writes for a <<<>>>.
bool is_in_launch_stub(const Place& place);

}  // namespace cuvet
