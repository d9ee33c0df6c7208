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
  EXPECT_THAT(
      findings(),
      ElementsAre(testing::ContainsRegex("likeliest is kernel `odd`.*is null.*or kernel `fresh`.*or kernel `proven`")));
}

TEST_F(DeviceFault, AnAssertIsNotBlamedOnAHostPointer) {
  launch(kernel("_Z1kPf", 1), {host_alloc(4)});
  fault(status::device_assert);
  EXPECT_THAT(findings(), OneFinding("device-fault", "failed a device-side assert"));
}

TEST_F(DeviceFault, SaysWhenTheRingHasWrapped) {
  const auto k = kernel("_Z1kv", 0);
  for (std::size_t i = 0; i <= Timeline::capacity; ++i) at(1).launch(k, {});
  fault();
  EXPECT_THAT(findings(), OneFinding("one of 16,384 unfinished launches from this line", "--thorough",
                                     "only the last 16,384 are remembered"));
}

TEST_F(DeviceFault, IsNotAnOrdinaryFailure) {
  launch(kernel("_Z1kv", 0), {});
  checked().fail("cudaMalloc", status::out_of_memory);
  EXPECT_THAT(findings(), IsEmpty());
}

}  // namespace
}  // namespace cuvet
