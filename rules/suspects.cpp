#include "rules/suspects.hpp"

#include <cstring>

namespace cuvet {

std::vector<Suspect> host_suspects(const PastLaunch& launch, const Evidence& evidence) {
  const std::span<const std::uint8_t> arguments = evidence.model.timeline.arguments(launch);
  const Signature& signature = evidence.world.signature(*launch.kernel, launch.stack);
  std::vector<Suspect> suspects;
  for (std::size_t index = 0; index < launch.kernel->slots.size(); ++index) {
    const Slot& slot = launch.kernel->slots[index];
    const Type* type = signature.parameter(index);
    if (type != nullptr && type->kind == Type::Kind::scalar) continue;
    for (Bytes at = 0; at + 8 <= slot.size && slot.offset + at + 8 <= arguments.size(); at += 8) {
      Address value{};
      std::memcpy(&value, &arguments[slot.offset + at], sizeof value);
      if (!evidence.is_pageable(value)) continue;
      const std::string argument = text("argument {}", index + 1);
      suspects.push_back({argument,
                          argument + (type != nullptr ? text(" ({})", type->name) : "") +
                              (slot.size > 8 ? text(" at offset {}", at) : ""),
                          value, type != nullptr && type->is_address(),
                          type != nullptr && type->kind == Type::Kind::reference});
    }
  }
  return suspects;
}

}  // namespace cuvet
