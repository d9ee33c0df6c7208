#include "rules/suspects.hpp"

#include <set>

#include "model/pointer_arguments.hpp"

namespace cuvet {
namespace {

constexpr std::size_t max_suspects = 8, max_steps = 4;

class Search {
 public:
  Search(const Launch& launch, Moment when, const Evidence& evidence)
      : launch_(launch),
        when_(when),
        evidence_(evidence),
        flow_(evidence.world.facts(*launch.kernel, launch.call.stack).flow) {}

  std::vector<Suspect> run() {
    for (const Slot& slot : launch_.kernel->slots) {
      for (Bytes at = slot.offset; at + 8 <= std::min(slot.offset + slot.size, launch_.arguments.size()); at += 8) {
        consider({"", {at}}, word_at(launch_.arguments, at));
      }
    }
    for (const Allocation* variable : evidence_.model.memory.symbols_of(launch_.kernel->module, launch_.stream.context))
      look_inside({variable->name}, *variable, variable->start);
    return std::move(suspects_);
  }

 private:
  void consider(const KnownOrigin& origin, Address value) {
    const Memory& memory = evidence_.model.memory;
    if (suspects_.size() == max_suspects || (flow_ && !may_use(*flow_, origin))) return;
    if (const Allocation* allocation = memory.find(value)) return look_inside(origin, *allocation, value);
    const Freed* freed = memory.find_freed(value);
    if (freed != nullptr && freed->when > when_) return;  // it was live at the launch
    const bool is_freed = freed != nullptr && evidence_.freed_at(value) != nullptr;
    if (!is_freed && raw(value) != 0 && !(looks_like_address(raw(value)) && evidence_.is_pageable(value))) return;

    OriginName name = name_of(origin, launch_, evidence_);
    const bool typed = name.holds == OriginName::Holds::pointer;
    if (name.holds == OriginName::Holds::other || (raw(value) == 0 && !typed)) return;
    // A framework's structs carry host scalars' addresses, and padding with whatever lay on the stack.
    if (!typed && !flow_ && is_inside_struct(origin) && (!is_freed || freed->allocation.is_tensor())) return;
    const auto kind = is_freed ? Suspect::Kind::freed : raw(value) == 0 ? Suspect::Kind::null : Suspect::Kind::host;
    suspects_.push_back({kind, origin, std::move(name), value, typed});
  }

  [[nodiscard]] bool is_inside_struct(const KnownOrigin& origin) const {
    return origin.symbol.empty() && origin.offsets.size() == 1 &&
           std::ranges::none_of(launch_.kernel->slots, [&origin](const Slot& slot) {
             return slot.offset == origin.offsets[0] && slot.size == 8;
           });
  }

  void look_inside(const KnownOrigin& origin, const Allocation& allocation, Address pointer) {
    if (allocation.contents == nullptr || origin.offsets.size() == max_steps || !visited_.insert(pointer).second)
      return;
    for (const auto& [start, upload] : allocation.contents->uploads) {
      for (const auto& [offset, value] : upload.pointers) {
        if (upload.at > when_ || allocation.start + offset < pointer) continue;
        KnownOrigin further = origin;
        further.offsets.push_back(allocation.start + offset - pointer);
        consider(further, value);
      }
    }
  }

  const Launch& launch_;
  Moment when_;
  const Evidence& evidence_;
  const std::optional<Flow>& flow_;
  std::set<Address> visited_;
  std::vector<Suspect> suspects_;
};

}  // namespace

std::vector<Suspect> suspects_of(const Launch& launch, Moment when, const Evidence& evidence) {
  return Search(launch, when, evidence).run();
}

}  // namespace cuvet
