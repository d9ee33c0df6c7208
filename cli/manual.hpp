// What the launcher prints about itself.
#pragma once

#include <string>
#include <string_view>

namespace cuvet {

std::string help_text();
std::string rule_table();
// The rule's page from docs/rules/. Throws UsageError for an unknown rule.
std::string rule_page(std::string_view name);

}  // namespace cuvet
