// Reports as text.
#pragma once

#include "common/options.hpp"
#include "report/record.hpp"

namespace cuvet {

// Whether text written to `fd` should be coloured.
bool wants_color(const Options& options, int fd);

std::string render(const BasicFinding<Frames>& finding, bool color);
std::string render(const BasicNote<Frames>& note, bool color);
std::string render(std::vector<KernelRow> table);

// "error[host-pointer] at solver.cu:88"
std::string title(const BasicFinding<Frames>& finding);

}  // namespace cuvet
