#include "inspect/address_space.hpp"

namespace cuvet {

Place AddressSpace::find(Address address) {
  if (address - first_script_frame < scripts_.size()) return {nullptr, 0, &scripts_[address - first_script_frame]};
  for (const LoadedFile& file : files_) {
    if (address >= file.begin && address < file.end) {
      return {&binaries_.try_emplace(file.path, file.path).first->second, raw(address) - file.bias};
    }
  }
  return {nullptr, raw(address)};
}

Places AddressSpace::find(const RawStack& stack) {
  Places places;
  for (const Address address : stack) places.push_back(find(address));
  return places;
}

message::FindRuntime::Reply find_runtime(AddressSpace& space, Address inside) {
  message::FindRuntime::Reply entries;
  const Place place = space.find(inside);
  if (place.binary == nullptr) return entries;
  const std::vector<Symbol>& all = place.binary->symbols();
  for (auto symbol = all.begin(); symbol != all.end(); ++symbol) {
    if (!symbol->is_function || !(symbol->name.starts_with("cuda") || symbol->name.starts_with("__cuda"))) continue;
    const auto next =
        std::find_if(symbol, all.end(), [symbol](const Symbol& s) { return s.address > symbol->address; });
    entries.push_back({std::string(symbol->name), inside + (symbol->address - place.address),
                       next != all.end() ? next->address - symbol->address : symbol->size});
  }
  return entries;
}

}  // namespace cuvet
