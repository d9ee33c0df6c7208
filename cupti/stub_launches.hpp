// CUPTI's callback for cudaLaunchKernel costs as much as all of cuvet's other work on a launch. It is needed only for
// launches that the runtime refuses without calling the driver. While there can be none it is off, and the driver tap
// stands in for it. docs/architecture.md gives the conditions.
#pragma once

#include "cupti/callback_switch.hpp"
#include "interpose/intercepted.hpp"

namespace cuvet::cupti::stub_launches {

[[gnu::visibility("hidden")]] extern CallbackSwitch callback;

// The runtime may refuse a launch from here on.
void keep_callback(std::string_view why);

// At the first call of each runtime function.
void runtime_function_used(std::string_view name);

// Before each driver call. If it is a launch that CUPTI has not announced, this begins the runtime's call and returns
// true: `cupti::leave` must then end it.
bool stand_in(Intercepted& hook);

}  // namespace cuvet::cupti::stub_launches
