#include "rules/context.hpp"

namespace cuvet {

void Context::settle(const Verdict& verdict, int result, std::uint64_t retried_as, ThreadState& thread) {
  if (result == status::success) {
    failures.recovered(retried_as);
    if (verdict) reporter.report(*verdict);
  } else if (verdict) {
    thread.explanation = reporter.draft(*verdict);
    failures.expect_recovery(retried_as, thread.explanation);
  }
}

}  // namespace cuvet
