#include "session/host/local_watch.hpp"

#include "session/host/loaded_files.hpp"
#include "session/host/spare_stack.hpp"

namespace cuvet {
namespace {

// One call of a function: where its return address lies, and what that is.
struct Activation {
  Address slot{}, returns_to{};

  bool operator==(const Activation&) const = default;
};

std::optional<Activation> activation_holding(Address address, const Stacks& stacks) {
  const std::vector<LiveFrame> frames = stacks.live_frames();
  for (std::size_t i = 0; i + 1 < frames.size(); ++i) {
    if (frames[i].rsp <= address && address < frames[i].cfa)
      return Activation{Address{raw(frames[i].cfa) - sizeof(Address)}, frames[i + 1].pc};
  }
  return {};
}

class LocalWatch final : public HostWatch {
 public:
  LocalWatch(HostObject variable, Address address, Activation owner, Stacks& stacks, HostObjects& objects)
      : HostWatch(std::move(variable)), address_(address), owner_(owner), stacks_(stacks), objects_(objects) {}

  std::optional<End> end(StackId running) override {
    const Address here = outermost_hook_frame();
    if (!range_.holds(here)) return slot_has_changed() ? std::optional(End{End::Kind::returned}) : std::nullopt;
    if (address_ < here) return End{End::Kind::returned};
    // Unwinding is slow, and one call stack always gives one answer.
    const auto [known, is_new] = answers_.try_emplace({running, here});
    if (is_new) known->second = end_on_own_stack(running);
    return known->second;
  }

 private:
  // All that another thread can tell.
  [[nodiscard]] bool slot_has_changed() const {
    if (!is_readable(owner_.slot)) return true;
    return *reinterpret_cast<const volatile Address*>(raw(owner_.slot)) != owner_.returns_to;
  }

  [[nodiscard]] std::optional<End> end_on_own_stack(StackId running) const {
    const std::optional<Activation> now = activation_holding(address_, stacks_);
    // The stack may be deeper than cuvet unwinds.
    if (!now) return slot_has_changed() ? std::optional(End{End::Kind::returned}) : std::nullopt;
    if (object.name.empty()) return *now != owner_ ? std::optional(End{End::Kind::returned}) : std::nullopt;
    // A later call of the same function may have the variable in the same place.
    for (const bool confirm : {false, true}) {
      const std::optional<HostObject> there = objects_.find(address_, running, confirm);
      if (there && there->start == object.start && there->name == object.name) return {};
    }
    return End{*now != owner_ ? End::Kind::returned : End::Kind::left_scope};
  }

  const Address address_;
  const Activation owner_;
  const StackRange range_ = own_stack();
  Stacks& stacks_;
  HostObjects& objects_;
  std::map<std::pair<StackId, Address>, std::optional<End>> answers_;
};

}  // namespace

std::shared_ptr<HostWatch> watch_local(Address address, StackId running, Stacks& stacks, HostObjects& objects) {
  const Address here = outermost_hook_frame();
  if (!own_stack().holds(address) || !own_stack().holds(here) || address < here) return nullptr;
  const std::optional<Activation> owner = activation_holding(address, stacks);
  if (!owner) return nullptr;
  HostObject variable = objects.find(address, running, true).value_or(HostObject{HostObject::Kind::stack, address});
  return std::make_shared<LocalWatch>(std::move(variable), address, *owner, stacks, objects);
}

}  // namespace cuvet
