// The copy of its PTX that a cubin built with -lineinfo or -G keeps.
#pragma once

#include "binary/device/line_table.hpp"

namespace cuvet {

// One text for each source file that was linked into the cubin; none if it keeps no copy.
//
// The copy has lost its .loc directives. They are put back from the cubin's two line tables, which lead from a line of
// PTX to machine code and from there to the source. An instruction that left no trace in the machine code gets line 0.
// If `read_lines` is null, they stay lost.
std::vector<std::string> embedded_ptx(const Cubin& cubin, ReadLineTable read_lines);

}  // namespace cuvet
