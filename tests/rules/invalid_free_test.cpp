#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

using InvalidFree = Program;

TEST_F(InvalidFree, Twice) {
  const Address buffer = device_alloc(64);
  at(5).free(buffer);
  at(6).free(buffer);
  EXPECT_THAT(findings(), OneFinding("error[invalid-free]@6", "a second time", "freed it here@5"));
}

TEST_F(InvalidFree, AnInteriorPointer) {
  free(device_alloc(64) + 16);
  EXPECT_THAT(findings(),
              OneFinding("cannot free a pointer 16 bytes into a 64-byte device buffer", "call cudaFree on its start"));
}

TEST_F(InvalidFree, SaysWhichCallWouldBeRight) {
  free(allocate(Allocation::Kind::pinned, 64));
  free(device_alloc(64), "cudaFreeHost");
  free(host_alloc(64));
  EXPECT_THAT(findings(),
              ElementsAre(HasSubstr("call cudaFreeHost"), HasSubstr("call cudaFree on"), HasSubstr("free or delete")));
}

TEST_F(InvalidFree, AdvisesFreeOnlyForAHeapBlock) {
  free(host_alloc(64, HostObject::Kind::stack, "scratch"));
  free(host_alloc(64) + 0x1000);  // as any variable is without debug information
  EXPECT_THAT(findings(), ElementsAre(HasSubstr("a variable is never freed"), HasSubstr("pass the pointer itself")));
  EXPECT_THAT(findings(), testing::Each(Not(HasSubstr("free or delete"))));
}

TEST_F(InvalidFree, AcceptsEachKindFreedOnceByItsOwnCall) {
  free(allocate(Allocation::Kind::pinned, 64), "cudaFreeHost");
  free(allocate(Allocation::Kind::pool, 64));
  EXPECT_THAT(findings(), IsEmpty());
}

}  // namespace
}  // namespace cuvet
