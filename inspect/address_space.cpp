#include "inspect/address_space.hpp"

#include "inspect/demangle.hpp"

namespace cuvet {

Place AddressSpace::find(Address address) {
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

std::optional<HostObject> find_global(AddressSpace& space, Address address) {
  const Place place = space.find(address);
  const Symbol* symbol = place.binary != nullptr ? place.binary->symbol_at(place.address) : nullptr;
  if (symbol == nullptr || !symbol->is_variable) return {};
  return HostObject{HostObject::Kind::global, address + (symbol->address - place.address), symbol->size,
                    demangle(std::string(symbol->name))};
}

}  // namespace cuvet
