// A whole run in the formats that CI systems show.
#pragma once

#include "report/collector.hpp"

namespace cuvet {

std::string junit_xml(const Collector& run);
std::string sarif_json(const Collector& run);
std::string suppression_file(const Collector& run);

// A file that is written once, when the run is over.
struct Document {
  std::string_view flag;
  std::string Options::*pattern;
  std::string (*contents)(const Collector&);
};

inline constexpr Document documents[] = {
    {"junit", &Options::junit, junit_xml},
    {"sarif", &Options::sarif, sarif_json},
    {"gen-suppressions", &Options::gen_suppressions, suppression_file},
};

// Writes the annotations to stderr and adds to the step summary, if the options or the environment ask for it.
void tell_github(const Collector& run);

}  // namespace cuvet
