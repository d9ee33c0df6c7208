#include "model/pointer_arguments.hpp"

#include <cstring>

namespace cuvet {

std::vector<PointerArgument> pointer_arguments(const Flow& flow, const Kernel& kernel) {
  std::vector<bool> followed(flow.origins.size());
  for (std::size_t i = flow.origins.size(); i-- > 0;) {
    const PossibleOrigin& possible = flow.origins[i];
    if (possible.parent != PossibleOrigin::no_parent && (possible.is_used() || followed[i]))
      followed[static_cast<std::size_t>(possible.parent)] = true;
  }
  std::map<std::pair<std::string, Bytes>, PointerArgument> arguments;
  for (std::size_t i = 0; i < flow.origins.size(); ++i) {
    const PossibleOrigin& possible = flow.origins[i];
    if (possible.parent != PossibleOrigin::no_parent || !possible.is_used()) continue;
    const auto add = [&](Bytes offset) {
      PointerArgument& argument =
          arguments.try_emplace({possible.symbol, offset}, PointerArgument{offset, possible.symbol}).first->second;
      argument.written = argument.written || possible.written;
      argument.polled = argument.polled || possible.polled;
      argument.followed = argument.followed || followed[i];
    };
    if (!possible.symbol.empty()) add(0);
    // A range or a piece stands for the aligned words in it.
    const Bytes first = possible.end - possible.begin == 8 ? possible.begin : possible.begin / 8 * 8;
    for (Bytes at = first; at < possible.end && at < kernel.parameter_bytes() && kernel.parameter_bytes() - at >= 8;
         at += 8)
      add(at);
  }
  std::vector<PointerArgument> result;
  result.reserve(arguments.size());
  for (auto& [key, argument] : arguments) result.push_back(std::move(argument));
  return result;
}

bool may_use(const Flow& flow, const KnownOrigin& origin) {
  // How many steps of `origin` each possible one has matched; 0 if it differs.
  std::vector<std::size_t> steps(flow.origins.size());
  const std::size_t skipped = origin.symbol.empty() ? 0 : 1, length = origin.offsets.size() + skipped;
  for (std::size_t i = 0; i < flow.origins.size(); ++i) {
    const PossibleOrigin& possible = flow.origins[i];
    const bool is_root = possible.parent == PossibleOrigin::no_parent;
    const std::size_t before = is_root ? 0 : steps[static_cast<std::size_t>(possible.parent)];
    if (before >= length || (is_root ? possible.symbol != origin.symbol : before == 0)) continue;
    if (before < skipped || possible.covers(origin.offsets[before - skipped])) steps[i] = before + 1;
    if (steps[i] == length && possible.is_used()) return true;
  }
  return false;
}

Address word_at(std::span<const std::uint8_t> arguments, Bytes offset) {
  Address word{};
  if (offset + sizeof word <= arguments.size()) std::memcpy(&word, &arguments[offset], sizeof word);
  return word;
}

const Allocation* target_of(const PointerArgument& argument, const Launch& launch, const Memory& memory) {
  return argument.symbol.empty() ? memory.find(word_at(launch.arguments, argument.offset))
                                 : memory.find_symbol(launch.kernel->module, argument.symbol, launch.stream.context);
}

std::vector<Bytes> words_written_through(const Kernel& kernel) {
  std::vector<Bytes> offsets;
  if (kernel.facts && kernel.facts->flow) {
    for (const PointerArgument& argument : pointer_arguments(*kernel.facts->flow, kernel)) {
      if (argument.written && argument.symbol.empty()) offsets.push_back(argument.offset);
    }
    return offsets;
  }
  for (Bytes at = 0; at + 8 <= kernel.parameter_bytes(); at += 8) offsets.push_back(at);
  return offsets;
}

void note_writes(const std::vector<PointerArgument>& arguments, const Launch& launch, Memory& memory) {
  const Memory::Writes writes = writes_of(launch);
  for (const PointerArgument& argument : arguments) {
    if (!argument.written) continue;
    const Address pointer = argument.symbol.empty() ? word_at(launch.arguments, argument.offset) : Address{};
    const Allocation* target = target_of(argument, launch, memory);
    // A pointer may be biased, or be the end of the buffer before: only an allocation's own start is sure to mean it.
    if (target == nullptr && raw(pointer) >> 32 != 0) memory.may_have_written_anything(writes);
    if (target == nullptr) continue;
    memory.may_have_written(*target, writes);
    if (!argument.symbol.empty()) continue;
    const auto here = memory.entry_holding(pointer);
    if (pointer != target->start && std::next(here) != memory.live().end()) {
      memory.may_have_written(std::next(here)->second, writes);
    } else if (here != memory.live().begin() && std::prev(here)->second.end() == pointer) {
      memory.may_have_written(std::prev(here)->second, writes);
    }
  }
}

}  // namespace cuvet
