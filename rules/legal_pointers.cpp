#include "rules/legal_pointers.hpp"

#include <cstring>

#include "model/pointer_arguments.hpp"

namespace cuvet::rules {
namespace {

// Either of two buffers may come first and they may lie any way apart, so a type that is meant for their distance is
// signed, and as wide as a pointer. Counts, sizes and most indices are not. A type that is not known may be anything.
bool is_meant_for_distance(const Type* type, Bytes width) {
  if (type == nullptr) return width == 8;
  const bool is_unsigned = contains(type->name, "unsigned") || contains(type->name, "uint") ||
                           (contains(type->name, "size_t") && !contains(type->name, "ssize_t"));
  return width == 8 && (type->size == 0 || type->size >= 8) && !is_unsigned && !type->floating;
}

// An access that left its own buffer and landed in another.
struct Jump {
  const Access& access;
  Address pointer;
  const Allocation& target;
  const Rehearsed& launch;

  // Whether a step from the pointer leads to a place in the target that the program can have named: its start, the
  // pointer's counterpart in it, or another of the launch's pointers.
  [[nodiscard]] bool leads_to_named_place(Bytes step) const {
    const Address reached = pointer + step;
    if (!target.holds(reached)) return false;
    if (reached == target.start || reached - target.start == pointer - access.object_start) return true;
    for (Bytes at = 0; at < launch.launch.arguments.size(); at += 8) {
      if (word_at(launch.launch.arguments, at) == reached) return true;
    }
    return false;
  }

  // A step to any other place in the target cannot be told from a wrong index by where it leads. It is believed only if
  // the access comes after it, which that of a count does not, and if it is more than a slip in a size or a unit
  // explains.
  [[nodiscard]] bool is_leap(Bytes step) const {
    constexpr Bytes widest_unit = 8, page = 4096;
    return target.holds(pointer + step) && access.address >= pointer + step &&
           access.distance() > std::max(widest_unit * access.object_size, page);
  }

  [[nodiscard]] bool is_distance(Bytes step, bool may_leap) const {
    return leads_to_named_place(step) || (may_leap && is_leap(step));
  }

  // The distance to the next buffer may equal the count of elements in this one.
  [[nodiscard]] bool is_also_length(Bytes step) const { return pointer + step == access.object_end(); }

  [[nodiscard]] std::vector<Bytes> units() const {
    const OriginName name = access.origin ? launch.name(*access.origin) : OriginName();
    return {1, access.element, access.size, name.target() != nullptr ? name.target()->size : 1};
  }
};

std::int64_t signed_at(std::span<const std::uint8_t> bytes, Bytes offset, Bytes width) {
  if (width == 8) return static_cast<std::int64_t>(word_at(bytes, offset));
  std::int32_t narrow = 0;
  std::memcpy(&narrow, &bytes[offset], sizeof narrow);
  return narrow;
}

// A batch goes on into the next buffer, and an index that is off by one only touches it.
bool goes_on_into_target(const Jump& jump) {
  const Access& access = jump.access;
  const Bytes touched = std::min(access.size, jump.target.size);
  return access.basis == Access::Basis::logged || !access.origin ||
         jump.launch.uses(*access.origin, jump.target.start + touched, jump.target.size - touched);
}

// The 4-byte and 8-byte numbers in a parameter, each with its width.
std::vector<std::pair<std::int64_t, Bytes>> numbers_in(const Slot& slot, const Rehearsed& launch) {
  const std::span<const std::uint8_t> arguments = launch.launch.arguments;
  const Bytes end = std::min(slot.offset + slot.size, arguments.size());
  std::vector<std::pair<std::int64_t, Bytes>> numbers;
  for (Bytes at = slot.offset; at + 4 <= end; at += 4) {
    const bool is_in_word = at / 8 * 8 >= slot.offset && at / 8 * 8 + 8 <= end;
    if (is_in_word && launch.buffer_at(word_at(arguments, at / 8 * 8)) != nullptr) continue;
    if (is_in_word && at % 8 == 0) numbers.emplace_back(signed_at(arguments, at, 8), 8);
    if (slot.size != 8) numbers.emplace_back(signed_at(arguments, at, 4), 4);
  }
  return numbers;
}

bool is_stride_among_arguments(const Jump& jump) {
  const Launch& launch = jump.launch.launch;
  const std::vector<Bytes> units = jump.units();
  for (std::size_t parameter = 0; parameter < launch.kernel->slots.size(); ++parameter) {
    for (const auto& [number, width] : numbers_in(launch.kernel->slots[parameter], jump.launch)) {
      const bool is_meant = is_meant_for_distance(jump.launch.signature().parameter(parameter), width);
      for (const Bytes unit : units) {
        const Bytes step = static_cast<Bytes>(number) * unit;
        if (jump.is_distance(step, is_meant) && (!jump.is_also_length(step) || (is_meant && goes_on_into_target(jump))))
          return true;
      }
    }
  }
  return false;
}

// In the small uploads that the launch's arguments point to.
bool is_offset_from_a_table(const Jump& jump) {
  const std::span<const std::uint8_t> arguments = jump.launch.launch.arguments;
  const std::vector<Bytes> units = jump.units();
  for (Bytes argument = 0; argument < arguments.size(); argument += 8) {
    const Allocation* table = jump.launch.buffer_at(word_at(arguments, argument));
    if (table == nullptr || table->contents == nullptr) continue;
    const OriginName name = jump.launch.name({.offsets = {argument}});
    const bool is_meant = is_meant_for_distance(name.target(), 8);
    for (const auto& [start, upload] : table->contents->uploads) {
      for (Bytes at = (8 - start % 8) % 8; at < upload.bytes.size(); at += 8) {
        for (const Bytes unit : units) {
          const Bytes step = raw(word_at(upload.bytes, at)) * unit;
          if (jump.is_distance(step, is_meant) && (!jump.is_also_length(step) || unit < jump.access.element))
            return true;
        }
      }
    }
  }
  // An entry that was loaded and scaled is the access's own distance from the pointer, even if the table is not known.
  const Access& access = jump.access;
  return access.index.loaded_through && !access.index.narrow_product && access.address == jump.target.start &&
         access.address != access.object_end();
}

}  // namespace

bool may_mean_other_memory(const Access& access, const Rehearsed& launch) {
  // A variable's address is never biased on the host, and the kernel's own arithmetic is followed.
  if (access.space != MemorySpace::global || access.kind == PointerOrigin::Kind::variable) return false;
  const Evidence& evidence = launch.evidence;
  const Allocation* known = launch.buffer_at(access.address);
  if (const Allocation* own = launch.buffer_at(access.object_start); own != nullptr && own->is_tensor()) {
    // No pointer means the part of a pool that is in no tensor.
    const Allocation* block = evidence.model.memory.allocation_holding(access.address);
    if (block != nullptr && block->is_pool_block() && (known == nullptr || !known->is_tensor())) return false;
  }
  const std::optional<Allocation> target = known != nullptr ? *known : evidence.world.ask_driver(access.address);
  if (!target) return evidence.world.device_reaches_host() && evidence.is_pageable(access.address);
  // The driver may round a buffer's size up.
  if (target->start == access.object_start) return false;

  const Jump jump{access, access.pointer.value_or(access.object_start), *target, launch};
  if (is_stride_among_arguments(jump) || is_offset_from_a_table(jump)) return true;

  // An end pointer or a biased one only happens to lie in this buffer, and is never used in it.
  if (access.origin && launch.uses(*access.origin, access.object_start, access.object_size)) return false;
  if (jump.pointer != access.object_start || access.is_before()) return true;
  return access.origin && launch.uses(*access.origin, target->start, target->size) && !access.index.loaded_through;
}

}  // namespace cuvet::rules
