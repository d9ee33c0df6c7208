// One row per rule. The name also finds its code (rules/), its page (docs/rules/) and its test (tests/rules/).
#pragma once

#include <string_view>

namespace cuvet {

struct RuleInfo {
  std::string_view name;
  std::string_view mistake;
};

inline constexpr RuleInfo rule_list[] = {
    {"host-pointer", "A kernel uses host memory"},
    {"unchecked-error", "A call or launch failed and the program never looked"},
    {"copy-overflow", "A copy or memset passes the end of a buffer or variable"},
    {"copy-direction", "A copy's kind contradicts its pointers"},
    {"launch-limit", "A launch asks for more than the kernel or the device allows"},
    {"device-fault", "A kernel faulted for another reason: which launch"},
};

}  // namespace cuvet
