// How a kernel may order its work with another kernel's, or with the host's, through memory.
#pragma once

#include "model/behaviour.hpp"
#include "ptx/ir.hpp"

namespace cuvet::ptx {

Strength strength_of(const Instruction& access);

// The loads and atomics with which a function may wait for a value that somebody else writes.
std::vector<const Instruction*> polls_of(const Function& function);

// Whether it has a fence or a store to a flag, with which it may tell another thread that its data is ready.
bool may_publish(const Function& function);

}  // namespace cuvet::ptx
