// CUPTI's callback for cudaLaunchKernel costs as much as all of cuvet's other work on a launch. It is needed only for
// launches that the runtime refuses without calling the driver. While there can be none it is off, and the driver tap
// stands in for it. docs/architecture.md gives the conditions.
#pragma once

#include "cupti/callback_switch.hpp"
#include "interpose/intercepted.hpp"

namespace cuvet::cupti::stub_launches {

[[gnu::visibility("hidden")]] extern CallbackSwitch callback;

inline constexpr RuntimeTraits traits{"cudaLaunchKernel", RuntimeTraits::Role::launch, true};

struct Watched {
  std::atomic<const RuntimeTraits*> counted;  // CUPTI's cudaLaunchKernel, until enough have been made to decide
  std::atomic<Address> driver_call_site;      // where cudaLaunchKernel calls the driver, once the callback is off
};
[[gnu::visibility("hidden")]] extern Watched watched;

// Whether `stand_in` must see every launch inside this runtime call.
inline bool is_counted(const RuntimeTraits& call) { return &call == watched.counted.load(std::memory_order_relaxed); }
inline bool is_driver_call_site(Address return_address) {
  return return_address == watched.driver_call_site.load(std::memory_order_acquire);
}

// The runtime may refuse a launch from here on.
void keep_callback(std::string_view why);

// At the first call of each runtime function.
void runtime_function_used(std::string_view name);

// For each driver call. If it is a launch that CUPTI has not announced, this begins the runtime's call and returns
// true: `cupti::leave` must then end it.
bool stand_in(Intercepted& hook);

}  // namespace cuvet::cupti::stub_launches
