#include "common/paths.hpp"

#include <filesystem>

#include "common/job.hpp"
#include "common/options.hpp"
#include "common/text.hpp"

namespace cuvet {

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
      result += std::to_string(job_rank().value_or(0));
    } else if (rest.starts_with('h')) {
      result += host_name();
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

std::string absolute_pattern(std::string_view pattern) {
  // A variable may hold an absolute path.
  if (expand_file_name(pattern, 0).starts_with('/')) return std::string(pattern);
  return text("{}/{}", replace_all(environment_value(root_variable), "%", "%%"), pattern);
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code missing;
  return std::filesystem::equivalent(a, b, missing);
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
