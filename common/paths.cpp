#include "common/paths.hpp"

#include <unistd.h>

#include <array>
#include <filesystem>

#include "common/options.hpp"
#include "common/text.hpp"

namespace cuvet {

std::string_view job_rank() {
  // Innermost launcher first: torchrun or mpirun may itself run inside a Slurm step.
  for (const char* name : {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (const std::string_view rank = environment_value(name); !rank.empty()) return rank;
  }
  return {};
}

std::string expand_file_name(std::string_view pattern, pid_t pid) {
  std::string result;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%') {
      result += pattern[at];
      continue;
    }
    const std::string_view rest = pattern.substr(++at);
    if (rest.starts_with('%')) {
      result += '%';
    } else if (rest.starts_with('p')) {
      result += std::to_string(pid);
    } else if (rest.starts_with('r')) {
      result += job_rank().empty() ? "0" : job_rank();
    } else if (rest.starts_with('h')) {
      std::array<char, 256> host{};
      gethostname(host.data(), host.size() - 1);
      result += host.data();
    } else if (const std::size_t close = rest.find('}'); rest.starts_with("q{") && close != rest.npos) {
      result += environment_value(rest.substr(2, close - 2));
      at += close;
    } else {
      throw UsageError(text("'%{}' in '{}' is none of %p, %h, %r, %q{{VAR}} and %%", rest.substr(0, 1), pattern));
    }
  }
  return result;
}

std::string report_path(std::string_view pattern, pid_t pid) {
  return std::filesystem::path(environment_value(root_variable)) / expand_file_name(pattern, pid);
}

bool names_many_files(std::string_view pattern) {
  for (std::size_t at = pattern.find('%'); at != pattern.npos; at = pattern.find('%', at + 2)) {
    if (!pattern.substr(at).starts_with("%%")) return true;
  }
  return false;
}

Installation Installation::holding(const std::string& file) {
  return {std::filesystem::canonical(file).parent_path().parent_path()};
}

}  // namespace cuvet
