#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

using CopyDirection = Program;

TEST_F(CopyDirection, NamesTheRightKindForADownloadMarkedAsUpload) {
  upload(host_alloc(64), device_alloc(64), 64, status::invalid_value);
  EXPECT_THAT(findings(),
              OneFinding("error[copy-direction]", "marked host-to-device, but copies from device memory to host",
                         "use cudaMemcpyDeviceToHost, or swap the pointers"));
}

TEST_F(CopyDirection, WarnsWhenTheDriverForgivesIt) {
  upload(device_alloc(64), device_alloc(64), 64);
  EXPECT_THAT(findings(), OneFinding("warning[copy-direction]", "cudaMemcpyDeviceToDevice"));
}

TEST_F(CopyDirection, ExplainsAMemsetOfHostMemory) {
  memset(host_alloc(64), 64, status::invalid_value);
  EXPECT_THAT(findings(), OneFinding("error[copy-direction]", "use memset"));
}

TEST_F(CopyDirection, AcceptsPinnedAndManagedMemoryOnEitherSide) {
  const Address pinned = allocate(Allocation::Kind::pinned, 64), managed = allocate(Allocation::Kind::managed, 64);
  upload(pinned, managed, 64);
  download(managed, pinned, 64);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(CopyDirection, AcceptsCudaMemcpyDefault) {
  const Address buffer = device_alloc(64), block = host_alloc(64);
  copy({{}, {buffer}, Side{block}, 64});
  copy({{}, {block}, Side{buffer}, 64});
  EXPECT_THAT(findings(), IsEmpty());
}

}  // namespace
}  // namespace cuvet
