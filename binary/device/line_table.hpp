// A cubin's line table: which line each machine instruction comes from.
#pragma once

#include "binary/device/cubin.hpp"

namespace cuvet {

struct LineTable {
  static constexpr std::size_t no_row = ~std::size_t{0};

  struct Row {
    std::size_t section = 0;  // of the machine code
    std::uint64_t address = 0;
    std::size_t file = 0;  // in `files`
    std::uint32_t line = 0;
    // For a line of an inlined function: its mangled name if known, and the earlier row that holds the call.
    std::string function = {};
    std::size_t inlined_at = no_row;
  };

  std::vector<std::string> files = {""};  // the first stands for a file that is unknown
  std::vector<Row> rows;
};

// The type of read_line_table, which needs libdw. The stand-in of a dry run cannot link that, and passes null.
using ReadLineTable = LineTable (*)(const Cubin& cubin, std::string_view section);

}  // namespace cuvet
