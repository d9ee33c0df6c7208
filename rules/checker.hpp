// Takes the taps' events, asks the rules in order of precedence, and keeps the model up to date.
// The caller serialises access, and never holds its lock across one of the program's CUDA calls.
#pragma once

#include <set>

#include "common/options.hpp"
#include "rules/failures.hpp"

namespace cuvet {

class Checker {
 public:
  Checker(const Options& options, World& world, Sink& sink)
      : options_(options), evidence_{model_, world}, reporter_(sink), failures_(reporter_, world) {}

  Model& model() { return model_; }

  void allocated(Allocation allocation);
  void context_destroyed(Handle context);

  void before_copy(const Copy& copy, ThreadState& thread);
  // `began` is the time at which the call was made.
  void after_copy(const Copy& copy, int result, Sequence began, ThreadState& thread);

  // `recorded` launches go into a graph, and are judged when that is launched.
  void launched(const Launch& launch, int result, bool recorded, ThreadState& thread);
  // Returns the number of kernels in the graph.
  std::size_t graph_launched(Handle executable, const Call& call, Stream stream);

  void failed(const Failure& failure, ThreadState& thread);
  void last_error_fetched(int code, ThreadState& thread) { failures_.fetched(code, thread); }

 private:
  // A finding about a call that failed waits until it is known whether the program noticed.
  void settle(const Verdict& verdict, int result, std::uint64_t retried_as, ThreadState& thread);
  void faulted(const Failure& failure);

  const Options& options_;
  Model model_;
  Evidence evidence_;
  Reporter reporter_;
  Failures failures_;
  bool faulted_ = false;  // a fault ruins the process's CUDA state for good
};

}  // namespace cuvet
