// Report file names, and where the parts of an installed cuvet lie.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace cuvet {

// Expands %p, %h, %r, %q{VAR} and %%. Throws UsageError for any other placeholder.
std::string expand_file_name(std::string_view pattern, pid_t pid);

// The expanded name, taken relative to the outermost process's working directory.
std::string report_path(std::string_view pattern, pid_t pid);

// Whether two processes of one run may expand `pattern` differently.
bool names_many_files(std::string_view pattern);

// The same pattern, made to name the same files from any working directory.
std::string absolute_pattern(std::string_view pattern);

// False unless both exist.
bool is_same_file(const std::string& a, const std::string& b);

struct Installation {
  // `file` is a file in the installation's bin/ or lib/.
  static Installation holding(const std::string& file);

  [[nodiscard]] std::string library() const { return prefix + "/lib/libcuvet.so"; }
  [[nodiscard]] std::string bundled(std::string_view name) const { return prefix + "/lib/cuvet/" + std::string(name); }

  std::string prefix;
};

}  // namespace cuvet
