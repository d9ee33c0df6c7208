// JSON Lines, version 1. Fields and record types may be added, never removed or changed.
#pragma once

#include "report/record.hpp"

namespace cuvet {

// One line, with its newline.
std::string to_json_line(const Record& record);

// Nothing for a record type that this release does not know. Throws std::exception for a damaged line.
std::optional<Record> from_json_line(std::string_view line);

}  // namespace cuvet
