#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

using UncheckedError = Program;

TEST_F(UncheckedError, ReportsADroppedResultThatNobodyFetches) {
  at(7).fail("cudaSetDevice", status::invalid_device);
  EXPECT_THAT(written(), IsEmpty());
  EXPECT_THAT(findings(), OneFinding("error[unchecked-error]@7 cudaSetDevice failed with cudaErrorInvalidDevice",
                                     "numbered from 0"));
}

TEST_F(UncheckedError, AcceptsATestedResultWhateverTheExitStatus) {
  checked().fail("cudaMalloc", status::out_of_memory);
  EXPECT_THAT(findings(1), IsEmpty());
}

TEST_F(UncheckedError, AcceptsOneLastErrorCallForSeveralLikeFailures) {
  for (int i = 0; i < 3; ++i) fail("cudaSetDevice", status::invalid_device);
  get_last_error(status::invalid_device);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(UncheckedError, ReportsAnErrorThatAnotherOverwrites) {
  at(3).fail("cudaSetDevice", status::invalid_device);
  checked().fail("cudaMalloc", status::out_of_memory);
  get_last_error(status::out_of_memory);
  EXPECT_THAT(written(), OneFinding("@3", "cudaSetDevice"));
}

TEST_F(UncheckedError, TellsALoopThatNeverLooksWhileItRuns) {
  for (int i = 0; i < 2000; ++i) at(5).fail("cudaLaunchKernel", status::no_kernel_image);
  EXPECT_THAT(written(), OneFinding("@5", "no code for this GPU"));
}

TEST_F(UncheckedError, ReportsADroppedDriverResultAtOnce) {
  fail("cuModuleLoadData", status::invalid_ptx, Api::driver);
  EXPECT_THAT(written(), OneFinding("cuModuleLoadData", "CUDA_ERROR_INVALID_PTX"));
}

TEST_F(UncheckedError, FoldsTheUsesOfANullBufferIntoTheFailedAllocation) {
  at(4).fail("cudaMalloc", status::out_of_memory);
  fail("cudaMemcpy", status::invalid_value);
  fail("cudaMemset", status::invalid_value);
  EXPECT_THAT(findings(), OneFinding("@4", "cudaMalloc"));
}

TEST_F(UncheckedError, AcceptsAFailureInsideALibrary) {
  checker.on(Failure{next_call("cuCtxGetDevice", Api::driver), status::invalid_context, Failure::Caller::library},
             thread);
  EXPECT_THAT(findings(1), IsEmpty());
}

TEST_F(UncheckedError, IsNotFetchedByAnotherThread) {
  fail("cudaSetDevice", status::invalid_device);
  ThreadState other;
  checker.on(event::LastErrorFetched{{}, status::invalid_device}, other);
  EXPECT_THAT(findings(), OneFinding("unchecked-error", "cudaSetDevice"));
}

TEST_F(UncheckedError, ALaunchThatTheProgramOnlyPrintsIsAWarningUnlessNoKernelCanRun) {
  for (const int code : {status::no_kernel_image, status::invalid_handle}) {
    fail("cudaLaunchKernel", code);
    get_last_error(code);
  }
  EXPECT_THAT(findings(), OneFinding("warning[unchecked-error]", "never ran", "cudaErrorInvalidResourceHandle"));
}

TEST_F(UncheckedError, ALibraryThatClearsItIsNotTheProgram) {
  fail("cudaSetDevice", status::invalid_device);
  tell(event::LastErrorFetched{checked().next_call("cudaGetLastError"), status::invalid_device, true});
  EXPECT_THAT(findings(), OneFinding("error[unchecked-error]", "a library cleared the error"));
}

TEST_F(UncheckedError, AcceptsALibraryThatFetchesItsOwnError) {
  tell(Failure{.call = next_call("cudaSetDevice"), .code = status::invalid_device, .in_library = true});
  tell(event::LastErrorFetched{next_call("cudaGetLastError"), status::invalid_device, true});
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(UncheckedError, QuotesTheDriver) {
  tell(Failure{.call = next_call("cuMemCreate", Api::driver), .code = status::invalid_value, .logged = "Odd size"});
  EXPECT_THAT(findings(), OneFinding("the driver says: Odd size"));
}

TEST_F(UncheckedError, SaysWhatIsWrongWithATexture) {
  const Address image = device_alloc(60'000);
  const auto refuse = [this](Address start, std::uint64_t width, Bytes pitch) {
    tell(event::TextureRefused{start, 4, width, 100, pitch, 512, 32, 1000, 1000});
    fail("cuTexObjectCreate", status::invalid_value, Api::driver);
  };
  refuse(image, 150, 600);
  refuse(image, 150, 150);
  refuse(image + 64, 150, 608);
  refuse(host_alloc(60'000), 150, 608);
  refuse(image, 2000, 8000);
  refuse(image, 150, 608);
  EXPECT_THAT(findings(),
              ElementsAre(HasSubstr("600 bytes, is no multiple of the device's texturePitchAlignment, 32"),
                          HasSubstr("less than a row"), HasSubstr("textureAlignment, 512"), HasSubstr("is not CUDA's"),
                          HasSubstr("allows 1,000 by 1,000"), Not(HasSubstr("texture"))));
}

}  // namespace
}  // namespace cuvet
