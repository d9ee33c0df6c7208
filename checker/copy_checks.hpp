// Asks the rules about each copy and memset, and keeps track of what it wrote.
#pragma once

#include "checker/state.hpp"

namespace cuvet {

class CopyChecks {
 public:
  explicit CopyChecks(CheckerState& state) : state_(state) {}

  void before(const Copy& made, ThreadState& thread);
  // `began` is the number of launches made before the call.
  void after(const Copy& made, int result, Sequence began, ThreadState& thread);
  void refused(const event::SymbolCopyRefused& copy, ThreadState& thread);
  // A process that launches nothing has no result to fetch: it measures bandwidth, or tests the API.
  void process_launches() {
    for (; !early_downloads_.empty(); early_downloads_.erase(early_downloads_.begin()))
      state_.reporter.publish(*early_downloads_.begin());
  }

 private:
  void judge(const Copy& copy, int result, ThreadState& thread);
  void note_write(const Copy& copy, const Allocation& target, const Allocation* source);
  void note_download(const Copy& copy, const Allocation& source);

  CheckerState& state_;
  std::set<FindingId> early_downloads_;
};

}  // namespace cuvet
