// The host's variables, by address.
#pragma once

#include "binary/address_space.hpp"

namespace cuvet {

// The global or static variable at an address. Its type costs a walk of the debug information.
std::optional<HostObject> find_global(AddressSpace& space, Address address, bool with_type);

// For each list of parts, the first symbol whose name has them all, in the file that holds `in_file`; 0 for none.
std::vector<Address> find_symbols(AddressSpace& space, Address in_file,
                                  const std::vector<std::vector<std::string>>& names);

// The type of that variable, as a signature's only parameter.
Signature global_layout(AddressSpace& space, Address address);

// The variables now in scope that have a fixed place in these frames.
std::vector<HostObject> find_locals(AddressSpace& space, const std::vector<LiveFrame>& frames);

// Whether a variable no larger than an int lies at this distance from the frame pointer, in the function at `pc`.
bool is_whole_variable(Binary& binary, std::uint64_t pc, std::int64_t from_rbp);

}  // namespace cuvet
