#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

using UncheckedCall = Program;

TEST_F(UncheckedCall, ListsADroppedResultAndALaunchThatNothingFollows) {
  checker.failures().succeeded(next_call("cudaMalloc"), thread);
  checker.failures().succeeded(next_call("cudaLaunchKernel"), thread);
  EXPECT_THAT(findings(),
              ElementsAre(HasSubstr("the result of cudaMalloc is dropped"), HasSubstr("no last-error call follows")));
}

TEST_F(UncheckedCall, AcceptsATestedResultAndOneCheckAfterSeveralLaunches) {
  checker.failures().succeeded(checked().next_call("cudaMalloc"), thread);
  for (int i = 0; i < 3; ++i) checker.failures().succeeded(next_call("cudaLaunchKernel"), thread);
  get_last_error(status::success);
  EXPECT_THAT(findings(), IsEmpty());
}

}  // namespace
}  // namespace cuvet
