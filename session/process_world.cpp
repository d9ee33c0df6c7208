#include "session/process_world.hpp"

#include "session/host/heap.hpp"
#include "session/startup.hpp"

namespace cuvet {

bool ProcessWorld::device_reaches_host() {
  return driver().device_attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0;
}

Mapping ProcessWorld::mapping(Address address) {
  if (raw(address) < 4096) return Mapping::none;
  if (heap::find(address, true)) return Mapping::host;  // spares reading the whole map
  if (!map_) map_.emplace();
  return map_->at(address);
}

bool ProcessWorld::host_reaches_managed() {
  return driver().device_attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0;
}

bool ProcessWorld::kernels_execute() { return !(process_options().dry_run && process_options().light); }

Blob ProcessWorld::read(Address address, Bytes size) {
  const Address last = address + (size - 1);
  if (size == 0 || !is_readable(address) || (raw(last) / 4096 != raw(address) / 4096 && !is_readable(last))) return {};
  const auto* start = reinterpret_cast<const std::uint8_t*>(raw(address));
  return {start, start + size};
}

}  // namespace cuvet
