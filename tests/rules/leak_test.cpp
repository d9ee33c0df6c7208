#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

using Leak = Program;

TEST_F(Leak, GroupsByStack) {
  for (int i = 0; i < 3; ++i) at(4).device_alloc(400);
  checker.report_leaks();
  EXPECT_THAT(findings(), OneFinding("warning[leak]@4", "3 buffers, 1,200 bytes in all"));
}

TEST_F(Leak, AcceptsVariablesAndWhatWasFreedOrReset) {
  free(device_alloc(400));
  device_alloc(400);
  checker.destroyed({}, next_call("cudaDeviceReset"));
  allocate(Allocation::Kind::symbol, 16, "table");
  checker.report_leaks();
  EXPECT_THAT(findings(), IsEmpty());
}

}  // namespace
}  // namespace cuvet
