// Limits that a register keeps for all inputs, such as those of a masked index or of threadIdx.x.
#pragma once

#include "ptx/instrument/rewriting.hpp"

namespace cuvet::ptx::instrument {

// Both limits fit in 32 signed bits, so no width of arithmetic wraps within them.
struct Range {
  std::int64_t low = 0, high = 0;
  bool is_offset = false;  // the limits are those of an address's offset in its variable
};

class Ranges {
 public:
  explicit Ranges(const Rewriting& function);

  [[nodiscard]] std::optional<Range> of(const Operand& operand) const;
  [[nodiscard]] std::optional<Range> result_of(const Instruction& instruction) const;

 private:
  [[nodiscard]] std::optional<Range> number(const Operand& operand) const;
  [[nodiscard]] std::optional<Range> natural(const Operand& operand) const;
  [[nodiscard]] std::optional<Range> product(const Instruction& instruction) const;
  [[nodiscard]] std::optional<Range> conversion(const Instruction& instruction) const;
  [[nodiscard]] std::optional<Range> reduction(const Instruction& instruction) const;

  std::int64_t most_threads_ = 1024;
  std::vector<std::optional<Range>> registers_;
};

}  // namespace cuvet::ptx::instrument
