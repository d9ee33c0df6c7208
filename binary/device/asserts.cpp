#include "binary/device/asserts.hpp"

#include <algorithm>
#include <set>

namespace cuvet {

// .nv.callgraph holds pairs of symbols' numbers, in lists that each begin with 0 and a negative number. The first list
// is of callers and callees, and the others are of functions that are called, or call, through a pointer.
bool may_assert(const Cubin& cubin, std::string_view kernel) {
  const std::vector<Cubin::Symbol>& symbols = cubin.symbols();
  const auto number_of = [&symbols](std::string_view name) {
    return static_cast<std::size_t>(std::ranges::find(symbols, name, &Cubin::Symbol::name) - symbols.begin());
  };
  const std::size_t entry = number_of(kernel), failure = number_of("__assertfail");
  const ByteView graph = cubin.section(".nv.callgraph").data;
  if (entry == symbols.size()) return true;
  if (failure == symbols.size()) return false;
  if (graph.empty()) return true;

  constexpr std::uint32_t direct_calls = ~std::uint32_t{0};
  std::multimap<std::size_t, std::size_t> calls;
  for (std::size_t at = 0, list = 0; at + 8 <= graph.size(); at += 8) {
    const auto caller = number_at<std::uint32_t>(graph, at), callee = number_at<std::uint32_t>(graph, at + 4);
    if (caller == 0) list = callee;
    if (caller != 0) calls.emplace(caller, list == direct_calls ? callee : failure);
  }
  std::set<std::size_t> reached = {entry};
  for (std::vector<std::size_t> pending = {entry}; !pending.empty();) {
    const auto [first, last] = calls.equal_range(pending.back());
    pending.pop_back();
    for (auto call = first; call != last; ++call) {
      if (reached.insert(call->second).second) pending.push_back(call->second);
    }
  }
  return reached.contains(failure);
}

}  // namespace cuvet
