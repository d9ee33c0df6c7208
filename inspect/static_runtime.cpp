#include "inspect/static_runtime.hpp"

#include <algorithm>
#include <cstring>

namespace cuvet {
namespace {

// Null unless there is exactly one.
const Symbol* function_named(Binary& binary, std::string_view name) {
  const std::vector<Symbol>& all = binary.symbols();
  const auto has_name = [name](const Symbol& symbol) { return symbol.is_function && symbol.name == name; };
  return std::count_if(all.begin(), all.end(), has_name) == 1 ? &*std::find_if(all.begin(), all.end(), has_name)
                                                              : nullptr;
}

// Code of the large model counts from the global offset table.
std::uint64_t offset_table(const std::vector<Section>& sections) {
  for (const std::string_view name : {".got.plt", ".got"}) {
    const auto found = std::ranges::find(sections, name, &Section::name);
    if (found != sections.end()) return found->address;
  }
  return 0;
}

// Whether any four bytes outside `allowed` could stand for `target`, in an instruction, a pointer, a relocation or an
// export. Nothing is decoded: bytes that only look like a reference cost nothing but speed.
bool is_referred_to(const Binary& binary, std::uint64_t target, const Symbol& allowed) {
  const std::vector<Section> sections = binary.sections();
  const std::uint64_t table = offset_table(sections);
  for (const Section& section : sections) {
    if (section.name.ends_with("fatbin")) continue;
    for (std::size_t at = 0; at + 4 <= section.bytes.size(); ++at) {
      std::uint32_t word = 0;
      std::memcpy(&word, section.bytes.data() + at, 4);
      const std::uint64_t place = section.address + at;
      const auto counts_from = [&](std::uint64_t base) { return word == static_cast<std::uint32_t>(target - base); };
      const bool matches = counts_from(0) || (section.is_code && (counts_from(place + 4) || counts_from(table)));
      if (matches && place - allowed.address >= allowed.size) return true;
    }
  }
  return false;
}

}  // namespace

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

message::FindStubLauncher::Reply find_stub_launcher(AddressSpace& space, Address inside) {
  const Place place = space.find(inside);
  if (place.binary == nullptr) return {};
  const Symbol* launch = function_named(*place.binary, "cudaLaunchKernel");
  const Symbol* from_stubs = function_named(*place.binary, "__cudaLaunchKernel");
  const Symbol* get_version = function_named(*place.binary, "cudaRuntimeGetVersion");
  if (launch == nullptr || from_stubs == nullptr || get_version == nullptr ||
      is_referred_to(*place.binary, launch->address, *from_stubs)) {
    return {};
  }
  return {{inside + (launch->address - place.address), launch->size, inside + (get_version->address - place.address)}};
}

}  // namespace cuvet
