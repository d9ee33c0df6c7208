// Reads a cubin's line tables. They are DWARF 2, with an opcode of NVIDIA's for inlined calls.
#pragma once

#include "binary/device/line_table.hpp"

namespace cuvet {

// .debug_line has the lines of the source, and .nv_debug_line_sass those of the PTX. Reading stops at any damage.
LineTable read_line_table(const Cubin& cubin, std::string_view section);

}  // namespace cuvet
