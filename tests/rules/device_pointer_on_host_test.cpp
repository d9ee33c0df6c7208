#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

using DevicePointerOnHost = Program;

TEST_F(DevicePointerOnHost, NamesTheBufferAndItsAllocation) {
  checker.host_crashed(at(2).device_alloc(400) + 12, true, StackId{9});
  EXPECT_THAT(findings(), OneFinding("error[device-pointer-on-host]@9 host code writes",
                                     "offset 12 of a 400-byte device buffer", "allocated here@2"));
}

TEST_F(DevicePointerOnHost, LeavesOtherCrashesToTheProgram) {
  checker.host_crashed(host_alloc(64), false, StackId{9});
  checker.host_crashed(allocate(Allocation::Kind::registered, 64), false, StackId{9});
  EXPECT_THAT(findings(), IsEmpty());
}

}  // namespace
}  // namespace cuvet
