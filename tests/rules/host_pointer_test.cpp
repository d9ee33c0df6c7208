#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

using HostPointer = Program;

constexpr const char* square = "_Z6squarePfPKfm";  // (float*, const float*, unsigned long)

TEST_F(HostPointer, AFaultConvictsThePointerArgument) {
  const Address in = at(2).host_alloc(4000), out = device_alloc(4000);
  at(8).launch(kernel(square, 3), {out, in, {}});
  at(11).fault();
  fail("cudaFree", status::illegal_address);
  EXPECT_THAT(findings(), OneFinding("error[host-pointer]@8 kernel `square`", "argument 2 (const float*)",
                                     "the start of a 4,000-byte host heap block", "allocated here@2",
                                     "cudaErrorIllegalAddress@11"));
}

TEST_F(HostPointer, SaysToTakeAReferenceByValue) {
  launch(kernel("_Z4fillRK4Ramp", 1), {host_alloc(8)});
  fault();
  EXPECT_THAT(findings(), OneFinding("argument 1 (const Ramp&)", "by value"));
}

TEST_F(HostPointer, AcceptsAHostAddressThatCausesNoFault) {
  launch(kernel(square, 3), {device_alloc(16), host_alloc(16), {}});
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(HostPointer, DoesNotBlameALaunchThatHadFinished) {
  launch(kernel(square, 3), {device_alloc(16), host_alloc(16), {}});
  synchronize();
  launch(kernel("_Z5otherv", 0), {});
  fault();
  EXPECT_THAT(findings(), OneFinding("error[device-fault]", "`other`"));
}

TEST_F(HostPointer, DoesNotBlameAnIntegerThatLooksLikeAnAddress) {
  launch(kernel(square, 3), {device_alloc(16), device_alloc(16), host_alloc(16)});
  fault();
  EXPECT_THAT(findings(), OneFinding("error[device-fault]", "`square`"));
}

TEST_F(HostPointer, DoesNotBlamePinnedMemory) {
  launch(kernel(square, 3), {device_alloc(16), allocate(Allocation::Kind::pinned, 16), {}});
  fault();
  EXPECT_THAT(findings(), OneFinding("error[device-fault]", "`square`"));
}

TEST_F(HostPointer, OnlyWarnsWhenTheTypeIsUnknown) {
  launch(kernel("", 1), {host_alloc(16)});
  fault();
  EXPECT_THAT(findings(), OneFinding("warning[host-pointer]", "argument 1"));
}

TEST_F(HostPointer, DoesNotChooseBetweenTwoExplanations) {
  launch(kernel("", 1), {host_alloc(16)});
  launch(kernel("", 1), {host_alloc(16)});
  fault();
  EXPECT_THAT(findings(), OneFinding("error[device-fault]", "cudaErrorIllegalAddress"));
}

TEST_F(HostPointer, IsNotTheCauseOfAFaultWhereTheDeviceReachesTheHost) {
  hmm = true;
  launch(kernel(square, 3), {device_alloc(16), host_alloc(16), {}});
  fault();
  EXPECT_THAT(findings(), OneFinding("error[device-fault]", "`square`"));
}

}  // namespace
}  // namespace cuvet
