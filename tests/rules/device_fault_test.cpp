#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

using DeviceFault = Program;

TEST_F(DeviceFault, NamesTheOnlyUnfinishedLaunchOnce) {
  launch(kernel("_Z5firstv", 0), {});
  synchronize();
  at(8).launch(kernel("_Z6secondv", 0), {}, {{4}, {256}});
  fault();
  fault();
  EXPECT_THAT(findings(), OneFinding("error[device-fault]@8 kernel `second` faulted with cudaErrorIllegalAddress",
                                     "<<<4, 256>>> on the default stream"));
}

TEST_F(DeviceFault, PutsWhatIsOddFirstAndWhatHasWorkedLast) {
  const auto proven = kernel("_Z6provenv", 0);
  at(1).launch(proven, {});
  synchronize();
  at(1).launch(proven, {});
  at(2).launch(kernel("_Z5freshv", 0), {});
  at(3).launch(kernel("_Z3oddPf", 1), {{}});
  fault();
  EXPECT_THAT(findings(), ElementsAre(testing::ContainsRegex(
                              "may be kernel `odd`.*is null.*may be kernel `fresh`.*may be kernel `proven`")));
}

TEST_F(DeviceFault, OfSeveralCandidatesNoneIsInTheHeadline) {
  at(1).launch(kernel("_Z5firstv", 0), {});
  at(2).launch(kernel("_Z6secondv", 0), {});
  at(9).fault();
  EXPECT_THAT(findings(),
              OneFinding("error[device-fault]@9 a kernel faulted with cudaErrorIllegalAddress; cuvet cannot "
                         "tell which of 2 that had not finished |",
                         "kernel `second`, launched@2"));
}

TEST_F(DeviceFault, AHostAddressInAStructOfUnknownLayoutIsNoEvidence) {
  const auto k = kernel("", 2);
  k->slots = {{0, 16}};
  launch(k, {device_alloc(4), host_alloc(4)});
  fault();
  EXPECT_THAT(findings(), ElementsAre(AllOf(HasSubstr("error[device-fault]"), Not(HasSubstr("host")))));
}

TEST_F(DeviceFault, AnAssertIsNotBlamedOnAHostPointer) {
  launch(kernel("_Z1kPf", 1), {host_alloc(4)});
  fault(status::device_assert);
  EXPECT_THAT(findings(), ElementsAre(AllOf(HasSubstr("failed a device-side assert"), Not(HasSubstr("host")))));
}

TEST_F(DeviceFault, AnAssertInAGraphIsPutDownToTheOnlyNodeThatHasOne) {
  without_asserts = {"_Z6beforev", "_Z5afterv"};
  const GraphKernel first = record(kernel("_Z6beforev", 0), {}), second = at(7).record(kernel("_Z6guiltyv", 0), {});
  launch_graph(instantiate({{first, second, record(kernel("_Z5afterv", 0), {})}}));
  tell(event::StreamReached{stream, 0});
  fault(status::device_assert);
  EXPECT_THAT(findings(), OneFinding("error[device-fault]@7 kernel `guilty` failed", "its graph was launched here"));
}

TEST_F(DeviceFault, WithoutMarkersTheKernelsThatHaveAnAssertComeFirst) {
  without_asserts = {"_Z6beforev"};
  launch(kernel("_Z6beforev", 0), {});
  launch(kernel("_Z6guiltyv", 0), {});
  fault(status::device_assert);
  EXPECT_THAT(findings(), ElementsAre(testing::ContainsRegex("cannot tell which of 2.*`guilty`.*`before`")));
}

TEST_F(DeviceFault, AnIllegalInstructionPointsToTheChecksOfWarps) {
  launch(kernel("_Z1kv", 0), {});
  fault(715);
  EXPECT_THAT(findings(), OneFinding("device-fault", "run with --thorough"));
}

TEST_F(DeviceFault, SaysWhenTheRingHasWrapped) {
  const auto k = kernel("_Z1kv", 0);
  for (std::size_t i = 0; i <= LaunchHistory::capacity; ++i) at(1).launch(k, {});
  fault();
  EXPECT_THAT(findings(), OneFinding("one of 16,384 unfinished launches from this line", "without --light",
                                     "only the last 16,384 are remembered"));
}

TEST_F(DeviceFault, IsNotAnOrdinaryFailure) {
  launch(kernel("_Z1kv", 0), {});
  checked().fail("cudaMalloc", status::out_of_memory);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(DeviceFault, BlamesOnlyLaunchesOfItsOwnContext) {
  launch(kernel("_Z8innocentv", 0), {});
  stream = {Handle{0xc1}};
  launch(kernel("_Z6guiltyv", 0), {});
  fault();
  EXPECT_THAT(findings(), ElementsAre(AllOf(HasSubstr("kernel `guilty` faulted"), Not(HasSubstr("innocent")))));
}

TEST_F(DeviceFault, AnotherContextIsStillChecked) {
  launch(kernel("_Z6guiltyv", 0), {});
  fault();
  stream = {Handle{0xc1}};
  launch(copier(), {{}, device_alloc(4)});
  EXPECT_THAT(findings(), ElementsAre(HasSubstr("device-fault"), HasSubstr("invalid-pointer")));
}

TEST_F(DeviceFault, KnowsEveryStickyCode) {
  for (const int code : {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911})
    EXPECT_TRUE(status::is_sticky(code)) << code;
  for (const int code : {1, 2, 701, 709, 713, 720, 801}) EXPECT_FALSE(status::is_sticky(code)) << code;
  launch(kernel("_Z1kv", 0), {});
  fault(status::contained);
  fail("cudaFree", status::contained);
  EXPECT_THAT(findings(), OneFinding("error[device-fault]", "kernel `k`"));
}

}  // namespace
}  // namespace cuvet
