#include "interpose/process_world.hpp"

#include "interpose/heap.hpp"

namespace cuvet {

bool ProcessWorld::device_reaches_host() {
  if (!reaches_host_) reaches_host_ = driver_.device_attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0;
  return *reaches_host_;
}

Mapping ProcessWorld::mapping(Address address) {
  if (raw(address) < 4096) return Mapping::none;
  if (!map_) map_.emplace();
  return map_->at(address);
}

std::optional<HostObject> ProcessWorld::host_object(Address address, StackId /*running*/, bool confirm) {
  if (const std::optional<HeapBlock> block = heap::find(address, confirm)) {
    return HostObject{.kind = HostObject::Kind::heap,
                      .start = block->start,
                      .size = block->size,
                      .allocated_at = confirm ? stacks_.intern({&block->site, 1}) : StackId::none};
  }
  return global_at(address, confirm);
}

std::optional<HostObject> ProcessWorld::global_at(Address address, bool confirm) {
  if (auto known = globals_.upper_bound(address); !confirm && known != globals_.begin()) {
    if ((--known)->second.holds(address)) return known->second;
    if (known->first == address) return {};
  }
  if (file_holding(remote_.files(), address) == nullptr) return {};
  std::optional<HostObject> found = remote_.ask(message::FindGlobal{address});
  if (globals_.size() > 100'000) globals_.clear();
  globals_[found ? found->start : address] = found.value_or(HostObject());
  return found;
}

ResultUse ProcessWorld::result_use(StackId call) {
  const auto [known, is_new] = result_uses_.try_emplace(call);
  if (is_new) known->second = remote_.ask(message::ReadResultUse{stacks_.frames(call)});
  return known->second;
}

Signature ProcessWorld::read_signature(const Kernel& kernel, StackId launch) {
  Signature signature = remote_.ask(message::ReadSignature{kernel.mangled_name, stacks_.frames(launch)});
  if (signature.parameters.size() != kernel.slots.size()) signature.parameters.clear();
  return signature;
}

}  // namespace cuvet
