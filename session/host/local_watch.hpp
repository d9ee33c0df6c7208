// Tells when the function or the scope of a local variable has ended.
#pragma once

#include "model/host_watch.hpp"
#include "session/host/host_objects.hpp"

namespace cuvet {

// Null unless the address lies in a frame of this thread. `running` is the stack of the call in progress.
std::shared_ptr<HostWatch> watch_local(Address address, StackId running, Stacks& stacks, HostObjects& objects);

}  // namespace cuvet
