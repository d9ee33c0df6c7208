// Shell completions, made from the tables of options, commands and rules.
#pragma once

#include <string>

namespace cuvet {

std::string bash_completion();
std::string fish_completion();

}  // namespace cuvet
