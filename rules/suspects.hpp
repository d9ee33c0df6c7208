// The pointers among a launch's arguments that could explain a fault.
#pragma once

#include "rules/evidence.hpp"

namespace cuvet {

struct Suspect {
  std::string argument;  // "argument 2"
  std::string path;      // "argument 2 (const float*)"
  Address value{};
  bool typed = false;  // known to be a pointer, and not just bytes that look like one
  bool reference = false;
};

// Host addresses that a launch carries, less those that a type acquits.
std::vector<Suspect> host_suspects(const PastLaunch& launch, const Evidence& evidence);

}  // namespace cuvet
