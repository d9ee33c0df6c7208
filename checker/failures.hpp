// Follows each failed call until it is known whether the program looked at the result, and dealt with it.
#pragma once

#include <map>
#include <set>

#include "checker/reporter.hpp"
#include "checker/thread_state.hpp"
#include "rules/rules.hpp"

namespace cuvet {

class Failures {
 public:
  Failures(Reporter& reporter, World& world) : reporter_(reporter), world_(world) {}

  // Each of these two comes before the thread's failure that it is about.
  void explain(rules::Reason reason, ThreadState& thread);
  void ran_out_of_memory(Finding shortage, ThreadState& thread);
  void failed(const Failure& failure, ThreadState& thread);
  // For unchecked-call.
  void succeeded(const Call& call, ThreadState& thread);
  void fetched(const event::LastErrorFetched& fetch, ThreadState& thread);
  // Nobody can fetch the last error any more.
  void lose_last_error(ThreadState& thread);

  // The program has dealt with the failures of this kernel or this line that it saw.
  void launch_succeeded(const Kernel& kernel, bool is_first);
  void call_succeeded(StackId stack);
  void allocation_succeeded(StackId stack);
  // The exit status will not tell whether the program gave up over a call. A refused launch is a mistake regardless.
  void excuse_calls();

  // An allocation that failed unnoticed, and so explains a null pointer; none if there is none.
  [[nodiscard]] FindingId failed_allocation(FindingId consequence) const;

 private:
  struct Pending {
    FindingId id;
    bool is_explained = false;  // by a rule other than unchecked-error
    bool in_library = false;
    bool is_launch = false;
    std::optional<Handle> kernel = {};     // of a refused launch that the program can be expected to retry
    FindingId shortage = FindingId::none;  // the out-of-memory finding, if that is why it failed

    bool operator<(const Pending& other) const { return id < other.id; }
  };

  struct Explained {
    rules::Reason reason;
    FindingId shortage = FindingId::none;
  };

  // The program knows of the shortage, and may now give up. None once it has gone on working.
  void may_end_over(FindingId shortage);
  void seen(const Pending& pending);
  void missed(FindingId id);
  void recovered(FindingId id);
  [[nodiscard]] bool is_consequence(const Failure& failure, FindingId id) const;

  Reporter& reporter_;
  World& world_;
  std::map<const ThreadState*, std::set<Pending>> pending_;
  std::map<const ThreadState*, std::set<FindingId>> unchecked_launches_;
  std::map<const ThreadState*, Explained> explained_;

  FindingId shortage_ = FindingId::none;
  std::size_t shortages_ = 0;

  std::set<FindingId> unseen_;  // dropped, and not fetched so far
  std::set<FindingId> missed_;  // dropped, with no chance left to fetch
  // The unseen failures that make later calls fail.
  std::map<FindingId, std::pair<CallKind, int>> causes_;

  std::set<Handle> launched_kernels_;
  std::map<Handle, std::set<FindingId>> refused_kernels_;
  std::map<StackId, std::set<FindingId>> refused_calls_;
};

}  // namespace cuvet
