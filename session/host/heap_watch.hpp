// Notices the free of a few chosen heap blocks, even if their addresses are given out again.
#pragma once

#include <atomic>

#include "model/host_watch.hpp"
#include "session/host/stacks.hpp"

namespace cuvet::heap {

// Null unless a recorded block holds the address.
std::shared_ptr<HostWatch> watch(Address address, Stacks& stacks);

// While it is false, a free has nothing to do here.
inline constinit std::atomic<bool> has_watches = false;

// `slot` holds the return address of the call that frees the block. It keeps errno.
void end_watch(const void* block, const void* slot) noexcept;

}  // namespace cuvet::heap
