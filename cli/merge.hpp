#pragma once

#include "common/options.hpp"

namespace cuvet {

// Reports the JSON Lines of many ranks or jobs as one run, and returns cuvet's exit status.
int merge(const Options& options, const std::vector<std::string>& files);

}  // namespace cuvet
