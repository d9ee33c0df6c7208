#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>

namespace cuvet {

// A set of integers, kept as disjoint half-open ranges.
class IntervalSet {
 public:
  void add(std::uint64_t begin, std::uint64_t end) {
    if (begin >= end || covers(begin, end)) return;
    auto next = ranges_.upper_bound(begin);
    if (next != ranges_.begin() && std::prev(next)->second >= begin) begin = (--next)->first;
    for (; next != ranges_.end() && next->first <= end; next = ranges_.erase(next)) end = std::max(end, next->second);
    ranges_[begin] = end;
  }

  [[nodiscard]] bool covers(std::uint64_t begin, std::uint64_t end) const {
    const auto next = ranges_.upper_bound(begin);
    return next != ranges_.begin() && std::prev(next)->second >= end;
  }

  [[nodiscard]] bool overlaps(std::uint64_t begin, std::uint64_t end) const {
    const auto next = ranges_.lower_bound(end);
    return begin < end && next != ranges_.begin() && std::prev(next)->second > begin;
  }

  [[nodiscard]] std::size_t pieces() const { return ranges_.size(); }

 private:
  std::map<std::uint64_t, std::uint64_t> ranges_;
};

}  // namespace cuvet
