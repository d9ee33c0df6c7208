// Reports as text.
#pragma once

#include "common/options.hpp"
#include "report/record.hpp"

namespace cuvet {

// Whether text written to `fd` should be coloured.
bool wants_color(const Options& options, int fd);

std::string render(const BasicFinding<Frames>& finding, bool color, const Origin& origin = {});
std::string render(const BasicNote<Frames>& note, bool color);
std::string render(std::vector<KernelRow> table);

// "test Blur.Edges, rank 2 on gpu07, command ./tests --fast"; empty if the origin has none of these.
std::string describe(const Origin& origin);

// "error[host-pointer] at solver.cu:88"
std::string title(const BasicFinding<Frames>& finding);

}  // namespace cuvet
