// One row per rule. The name also finds its code (rules/), its page (docs/rules/) and its test (tests/rules/).
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace cuvet {

// In the order of rule_list.
enum class Rule : std::uint8_t {
  host_pointer,
  unchecked_error,
  copy_overflow,
  copy_size_mismatch,
  struct_layout_mismatch,
  copy_direction,
  launch_limit,
  missing_shared_memory,
  dangling_pointer,
  invalid_pointer,
  invalid_free,
  device_fault,
  device_pointer_on_host,
  uninitialized_copy,
  buffer_overflow,
  misaligned_access,
  shared_race,
  barrier_divergence,
  uninitialized_read,
  async_hazard,
  hang,
  out_of_memory,
  leak,
  unchecked_call,
  launch_queue_full,
};

struct RuleInfo {
  std::string_view name;
  std::string_view mistake;
  bool on_request = false;
};

inline constexpr RuleInfo rule_list[] = {
    {"host-pointer", "A kernel uses host memory"},
    {"unchecked-error", "A call or launch failed and the program never looked"},
    {"copy-overflow", "A copy or memset passes the end of a buffer or variable"},
    {"copy-size-mismatch", "A copy or memset stays in bounds, but its size does not fit the type"},
    {"struct-layout-mismatch", "Host and device disagree on a struct or an argument buffer"},
    {"copy-direction", "A copy's kind contradicts its pointers"},
    {"launch-limit", "A launch asks for more than the kernel or the device allows"},
    {"missing-shared-memory", "A kernel uses extern __shared__ memory and the launch gives none"},
    {"dangling-pointer", "Freed device memory is used, or a graph copies host memory that is gone"},
    {"invalid-pointer", "A null or wild pointer is used"},
    {"invalid-free", "A double free, an interior pointer, or the wrong call for the memory"},
    {"device-fault", "A kernel faulted for another reason: which launch"},
    {"device-pointer-on-host", "Host code dereferenced device memory"},
    {"uninitialized-copy", "Device memory that nothing wrote is copied back"},
    {"buffer-overflow", "A kernel reads or writes outside a buffer or an array"},
    {"misaligned-access", "A kernel uses an address that is no multiple of the access's size"},
    {"shared-race", "Two threads use one shared location, and nothing orders them (with --thorough)"},
    {"barrier-divergence", "Threads wait at different barriers, or a mask leaves out a caller (with --thorough)"},
    {"uninitialized-read", "A kernel uses bytes that nothing wrote (with --thorough)"},
    {"async-hazard", "Asynchronous work races with the host or another stream (with --thorough)"},
    {"hang", "A launch had not finished when the run was interrupted, or at --timeout"},
    {"out-of-memory", "The program ended over a failed allocation: what holds the memory"},
    {"leak", "Memory is never freed", true},
    {"unchecked-call", "A result is dropped, though the call succeeded", true},
    {"launch-queue-full", "Launches wait because the queue is full", true},
};

constexpr std::string_view name_of(Rule rule) { return rule_list[static_cast<std::size_t>(rule)].name; }
static_assert(name_of(Rule::launch_queue_full) == std::end(rule_list)[-1].name);

constexpr bool is_on_request(std::string_view name) {
  return std::any_of(std::begin(rule_list), std::end(rule_list),
                     [name](const RuleInfo& rule) { return rule.name == name && rule.on_request; });
}

}  // namespace cuvet
