#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

class UninitializedCopy : public Program {
 protected:
  std::vector<std::string> after_download() {
    download(host_alloc(400), buffer, 400);
    return findings();
  }
  const Address buffer = device_alloc(400), other = device_alloc(400);
};

TEST_F(UninitializedCopy, ABufferThatKernelsOnlyRead) {
  launch(copier(), {other, buffer});
  EXPECT_THAT(after_download(), OneFinding("warning[uninitialized-copy]", "400 bytes from offset 0"));
}

TEST_F(UninitializedCopy, AcceptsAKernelsOutput) {
  launch(copier(), {buffer, other});
  EXPECT_THAT(after_download(), IsEmpty());
}

TEST_F(UninitializedCopy, AcceptsPaddingAroundWrittenFields) {
  upload(buffer + 8, host_alloc(4), 4);
  EXPECT_THAT(after_download(), IsEmpty());
}

TEST_F(UninitializedCopy, AcceptsWhatAKernelWithoutPtxMayHaveWritten) {
  launch(kernel("", 0), {});
  EXPECT_THAT(after_download(), IsEmpty());
}

TEST_F(UninitializedCopy, AcceptsWhatAKernelMayHaveWrittenThroughALoadedPointer) {
  launch(compiled("", 1, "ld.global.u64 %x0, [%a0]; st.global.f32 [%x0], %f0;"), {other});
  EXPECT_THAT(after_download(), IsEmpty());
}

TEST_F(UninitializedCopy, AcceptsWhatAPeerMayHaveWritten) {
  Memory& memory = checker.model().memory;
  memory.contents_of(*memory.find(buffer)).exposed = true;
  EXPECT_THAT(after_download(), IsEmpty());
}

TEST_F(UninitializedCopy, FoldsIntoTheLaunchThatFailed) {
  launch(copier(), {buffer, other}, {{}, {2048}}, status::invalid_value);
  EXPECT_THAT(after_download(), OneFinding("launch-limit", "2,048"));
}

}  // namespace
}  // namespace cuvet
