// Reads the records of instrumented kernels, and holds back those of launches that the checker does not know yet.
#pragma once

#include <algorithm>
#include <map>
#include <variant>

#include "model/events.hpp"
#include "model/finding.hpp"
#include "session/instrumented/access_log.hpp"

namespace cuvet {

// The session's lock guards it.
class Records {
 public:
  using Event = std::variant<event::AccessFailed, event::CheckFailed, Gap>;

  // Returns the number by which tickets refer to the kernel's checks.
  std::uint64_t add_code(std::shared_ptr<const InstrumentedKernel> code);
  void add_log(Handle context, std::shared_ptr<AccessLog> log) { logs_[context] = std::move(log); }
  void forget(Handle context) { logs_.erase(context); }

  // A launch's ticket is unsettled until the launch has been given to the checker, or refused. A node's never is.
  abi::Ticket new_ticket(std::uint64_t code, bool is_node);
  void settled(abi::Ticket ticket) { std::erase(unsettled_, ticket); }
  // Around each launch of a graph, up to where the checker has it.
  void graph_launch_begins() { ++unsettled_graphs_; }
  void graph_launch_settled() { --unsettled_graphs_; }
  // Whether no launch is between the choice of its kernel and the checker.
  [[nodiscard]] bool are_all_settled() const { return unsettled_.empty() && unsettled_graphs_ == 0; }

  // Whether `take_events` may have any.
  [[nodiscard]] bool has_news() const {
    return !records_.empty() || std::ranges::any_of(logs_, [](const auto& entry) { return entry.second->has_news(); });
  }
  // What the logs have gained, but for the records of unsettled launches.
  std::vector<Event> take_events();

 private:
  std::vector<std::shared_ptr<const InstrumentedKernel>> codes_;
  std::map<Handle, std::shared_ptr<AccessLog>> logs_;  // by context
  std::uint64_t launches_ = 0;
  std::vector<abi::Ticket> unsettled_;  // at most one for each thread
  int unsettled_graphs_ = 0;
  std::vector<abi::Record> records_;
};

}  // namespace cuvet
