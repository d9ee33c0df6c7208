#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

using BufferOverflow = Program;

constexpr const char* guarded =
    "setp.ge.u64 %p0, %i, %a1; @%p0 bra done; mad.lo.u64 %x0, %i, 4, %a0; st.global.f32 [%x0], %f0; done:";

TEST_F(BufferOverflow, ALaunchLargerThanItsData) {
  const Address in = device_alloc(4096);
  launch(copier(), {device_alloc(4000), in}, {{4}, {256}});
  EXPECT_THAT(findings(), OneFinding("error[buffer-overflow]", "96 bytes past the end",
                                     "1,024 threads write 4,096 bytes; the buffer has 4,000"));
}

TEST_F(BufferOverflow, FindsTheLastThreadThatHasWork) {
  launch(compiled("", 2, guarded), {device_alloc(4000), Address{1001}}, {{100}, {256}});
  EXPECT_THAT(findings(), OneFinding("buffer-overflow", "4 bytes past the end"));
}

TEST_F(BufferOverflow, RunsIntoANeighbour) {
  const Address out = device_alloc(512), in = device_alloc(1024);
  launch(copier(), {out, in}, {{}, {256}});
  EXPECT_THAT(findings(), OneFinding("buffer-overflow", "512 bytes past the end"));
}

TEST_F(BufferOverflow, AcceptsAGuardedGrid) {
  launch(compiled("", 2, guarded), {device_alloc(4000), Address{1000}}, {{100}, {256}});
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(BufferOverflow, AcceptsPointersThatLieInANeighbourAndPointBack) {
  device_alloc(512);
  const Address buffer = device_alloc(512);
  device_alloc(512);
  launch(compiled("", 1, "st.global.f32 [%a0+-4], %f0;"), {buffer + 512});
  launch(compiled("", 1, "st.global.f32 [%a0+4], %f0;"), {Address{raw(buffer) - 4}});
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(BufferOverflow, AGuardZoneBlamesTheLaunchThatMayWriteTheBuffer) {
  const Address first = device_alloc(400), second = device_alloc(400);
  at(7).launch(copier(), {first, second});
  at(8).launch(copier(), {second, first});
  checker.thorough().guard_overwritten(first, 12, false, 0, StackId{9});
  EXPECT_THAT(findings(), OneFinding("error[buffer-overflow]@7", "wrote 12 bytes past the end"));
}

}  // namespace
}  // namespace cuvet
