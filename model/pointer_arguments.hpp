// The memory that a launch can reach, going by its kernel's flow.
#pragma once

#include "model/memory.hpp"

namespace cuvet {

// A word of the arguments, or a device variable, that a kernel may use as an address.
struct PointerArgument {
  Bytes offset = 0;
  std::string symbol = {};
  bool written = false;
  bool followed = false;  // pointers loaded through it are used too
  bool polled = false;
};

std::vector<PointerArgument> pointer_arguments(const Flow& flow, const Kernel& kernel);

// Whether a pointer found at `origin` may be accessed.
bool may_use(const Flow& flow, const KnownOrigin& origin);

// 0 where the arguments end before the word does.
Address word_at(std::span<const std::uint8_t> arguments, Bytes offset);

// What an argument points to. A device variable that the program never looked up has no known address.
const Allocation* target_of(const PointerArgument& argument, const Launch& launch, const Memory& memory);

// The words of the arguments that a launch may write through. Without PTX that is all of them.
std::vector<Bytes> words_written_through(const Kernel& kernel);

inline Memory::Writes writes_of(const Launch& launch) {
  return launch.marks_writes ? Memory::Writes::marked : Memory::Writes::unmarked;
}

// Notes which buffers the launch may write.
void note_writes(const std::vector<PointerArgument>& arguments, const Launch& launch, Memory& memory);

}  // namespace cuvet
