// Carries taints in the arguments and results of calls, through the thread's state.
#pragma once

#include <set>

#include "ptx/instrument/taints.hpp"

namespace cuvet::ptx::instrument {

class PassedTaints {
 public:
  PassedTaints(Rewriting& function, TaintScript& script);

  // No other call may come between the first store of a call's arguments and the last load of its results.
  [[nodiscard]] bool is_within_call(Index instruction) const { return is_within_call_[instruction]; }
  [[nodiscard]] bool ends_call(Index instruction) const { return call_ends_.contains(instruction); }
  [[nodiscard]] bool is_received(Index load) const { return received_.contains(load); }

  // If the instruction starts a call or the return of results, passes the taints of all their values.
  void pass(Index instruction, const Taints& taints, Statements& statements);
  void receive(Index load, const Taints& taints);

 private:
  // An instruction, and where its bytes lie in the list of parameters or of results.
  using Places = std::map<Index, Bytes>;

  void find_call(Index call);
  void find_own(Index index, bool is_before_calls);

  Rewriting& function_;
  TaintScript& script_;
  std::vector<bool> is_within_call_;
  std::set<Index> call_ends_;
  Places received_;
  std::map<Index, Places> passed_;  // by the instruction before which they are passed
};

}  // namespace cuvet::ptx::instrument
