// What the user wants to hear of: --disable, --level and --suppressions.
#pragma once

#include "common/options.hpp"
#include "report/suppressions.hpp"

namespace cuvet {

class Policy {
 public:
  explicit Policy(const Options& options) : options_(options) {}

  // Reads the files of --suppressions. Throws UsageError.
  void load();

  // The level to report at; none for a disabled rule.
  [[nodiscard]] Level level_of(std::string_view rule, Level found) const;
  // If the finding is suppressed, counts it in `summary` with every line that matches.
  bool suppresses(const BasicFinding<Frames>& finding, Summary& summary) const;

  [[nodiscard]] const std::vector<Suppression>& suppressions() const { return suppressions_; }

 private:
  const Options& options_;
  std::vector<Suppression> suppressions_;
};

}  // namespace cuvet
