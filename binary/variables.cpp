#include "binary/variables.hpp"

#include <dwarf.h>

#include "binary/demangle.hpp"
#include "binary/dwarf_types.hpp"
#include "binary/frames.hpp"

namespace cuvet {
namespace {

constexpr unsigned rbp = 6, rsp = 7;

// The address that a one-step location gives. `base` is the function's frame base.
std::optional<Address> locate(const Dwarf_Op* step, const LiveFrame& frame, std::optional<Address> base) {
  if (step == nullptr) return {};
  switch (step->atom) {
    case DW_OP_fbreg: return base ? std::optional(*base + step->number) : std::nullopt;
    case DW_OP_breg0 + rbp: return frame.rbp + step->number;
    case DW_OP_breg0 + rsp: return frame.rsp + step->number;
    default: return {};
  }
}

// gcc's frame base is the canonical frame address, and clang's a register.
std::optional<Address> frame_base(Dwarf_Die function, const LiveFrame& frame) {
  const Dwarf_Op* step = single_location(function, DW_AT_frame_base);
  if (step == nullptr) return {};
  if (step->atom == DW_OP_call_frame_cfa) return frame.cfa;
  if (step->atom == DW_OP_reg0 + rbp || step->atom == DW_OP_reg0 + rsp)
    return step->atom == DW_OP_reg0 + rbp ? frame.rbp : frame.rsp;
  return locate(step, frame, {});
}

void add_locals(const Place& place, const LiveFrame& frame, std::vector<HostObject>& locals) {
  const std::vector<Dwarf_Die> scopes = place.binary->scopes_at(place.address - 1);
  if (scopes.empty()) return;
  const std::optional<Address> base = frame_base(scopes.back(), frame);
  const Frames lines = frames_at(place);
  std::size_t level = 0;
  for (Dwarf_Die scope : scopes) {
    for (Dwarf_Die die : children(scope)) {
      const int tag = dwarf_tag(&die);
      if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) continue;
      // Until its declaration is reached, an optimiser may lend a variable's place to something else.
      if (tag == DW_TAG_variable && number_attribute(die, DW_AT_decl_line) > lines.at(level).line) continue;
      // A variable with a list of locations only has its value there for a while, inside some other object.
      const std::optional<Address> start = locate(single_location(die, DW_AT_location), frame, base);
      std::optional<Dwarf_Die> type = die_attribute(die, DW_AT_type);
      Dwarf_Word size = 0;
      if (!start || !type || dwarf_aggregate_size(&*type, &size) != 0) continue;
      locals.push_back(
          {HostObject::Kind::stack, *start, size, std::string(string_attribute(die, DW_AT_name)), type_name(type)});
    }
    if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) ++level;
  }
}

std::optional<Dwarf_Die> type_of_global(const Place& place) {
  const std::optional<Dwarf_Die> variable =
      place.binary != nullptr ? place.binary->variable_at(place.address) : std::nullopt;
  return variable ? die_attribute(*variable, DW_AT_type) : std::nullopt;
}

}  // namespace

std::optional<HostObject> find_global(AddressSpace& space, Address address, bool with_type) {
  const Place place = space.find(address);
  const Symbol* symbol = place.binary != nullptr ? place.binary->symbol_at(place.address) : nullptr;
  if (symbol == nullptr || !symbol->is_variable) return {};
  const std::optional<Dwarf_Die> type = with_type ? type_of_global({place.binary, symbol->address}) : std::nullopt;
  return HostObject{HostObject::Kind::global, address + (symbol->address - place.address), symbol->size,
                    demangle(std::string(symbol->name)), type ? type_name(type) : ""};
}

std::vector<Address> find_symbols(AddressSpace& space, Address in_file,
                                  const std::vector<std::vector<std::string>>& names) {
  const Place place = space.find(in_file);
  if (place.binary == nullptr) return {};
  std::vector<Address> addresses;
  for (const std::vector<std::string>& parts : names) {
    const auto found = std::ranges::find_if(place.binary->symbols(), [&parts](const Symbol& symbol) {
      // A suffix such as .cold marks a piece of a function, or a copy that takes other arguments.
      return !contains(symbol.name, ".") &&
             std::ranges::all_of(parts, [&symbol](const std::string& part) { return contains(symbol.name, part); });
    });
    addresses.push_back(found != place.binary->symbols().end() ? in_file + (found->address - place.address)
                                                               : Address{});
  }
  return addresses;
}

Signature global_layout(AddressSpace& space, Address address) {
  Signature layout;
  layout.parameters.push_back(TypeReader(layout).add(type_of_global(space.find(address))));
  return layout;
}

bool is_whole_variable(Binary& binary, std::uint64_t pc, std::int64_t from_rbp) {
  // Any addresses will do, at the distances that a function with a frame pointer keeps them.
  const Address frame{std::uint64_t{1} << 40};
  std::vector<HostObject> locals;
  add_locals({&binary, pc}, {{}, {}, frame, frame + 16}, locals);
  return std::any_of(locals.begin(), locals.end(), [&](const HostObject& local) {
    return local.start == frame + static_cast<Bytes>(from_rbp) && local.size <= sizeof(int);
  });
}

std::vector<HostObject> find_locals(AddressSpace& space, const std::vector<LiveFrame>& frames) {
  std::vector<HostObject> locals;
  for (const LiveFrame& frame : frames) {
    const Place place = space.find(frame.pc);
    if (place.binary == nullptr) continue;
    const std::string_view file = base_name(place.binary->path());
    if (!file.starts_with("libc.so") && !file.starts_with("libcuvet")) add_locals(place, frame, locals);
  }
  return locals;
}

}  // namespace cuvet
