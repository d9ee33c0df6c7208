#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

using CopyOverflow = Program;
using Kind = Allocation::Kind;

TEST_F(CopyOverflow, AcceptsCopyEndingAtTheLastByte) {
  upload(device_alloc(400) + 4, host_alloc(396), 396);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(CopyOverflow, ExplainsARefusedUpload) {
  const Address buffer = at(3).device_alloc(200), source = host_alloc(1600);
  at(9).upload(buffer, source, 1600, status::invalid_value);
  EXPECT_THAT(
      findings(),
      OneFinding("error[copy-overflow]@9 cudaMemcpy writes 1,400 bytes past the end of a 200-byte device buffer",
                 "allocated here@3", "8 times", "[=====!!!"));
}

TEST_F(CopyOverflow, ReportsEitherEndOfACopyOnTheDeviceThatTheDriverLetPass) {
  const Address small = device_alloc(400), large = device_alloc(800);
  copy({{}, {small, Claim::device}, Side{large + 400, Claim::device}, 400});
  EXPECT_THAT(written(), IsEmpty());
  copy({{}, {small, Claim::device}, Side{large, Claim::device}, 404});
  copy({{}, {large, Claim::device}, Side{small + 8, Claim::device}, 400});
  EXPECT_THAT(findings(), ElementsAre(HasSubstr("writes 4 bytes past"), HasSubstr("reads 8 bytes past")));
}

TEST_F(CopyOverflow, AcceptsARefusedMemsetThatIsTriedAgainWithLess) {
  const Address buffer = device_alloc(400);
  at(5).checked().memset(buffer, 800, status::invalid_value);
  at(5).checked().memset(buffer, 400);
  EXPECT_THAT(findings(1), IsEmpty());
}

TEST_F(CopyOverflow, ReportsAHostOverrunBeforeTheCopyRuns) {
  const Address target = host_alloc(4, HostObject::Kind::global, "total");
  checker.before(Copy{next_call("cudaMemcpy"), {target, Claim::host}, Side{device_alloc(8), Claim::device}, 8}, thread);
  EXPECT_THAT(written(), OneFinding("writes 4 bytes past the end of the host's global `total`", "error"));
}

TEST_F(CopyOverflow, GivesOneFindingWhenBothEndsAreTooSmall) {
  upload(allocate(Kind::symbol, 20, "weights"), host_alloc(20), 100, status::invalid_value);
  EXPECT_THAT(findings(), OneFinding("copy-overflow", "the device variable `weights` (20 bytes)"));
}

TEST_F(CopyOverflow, CountsOnlyTheBytesOfTheLastRow) {
  const Address image = device_alloc(4096), tile = host_alloc(64);
  memset(image, 4096);
  copy({{}, {tile, Claim::host, 16}, Side{image + 3696, Claim::device, 128}, 16, 4});
  EXPECT_THAT(written(), IsEmpty());
  copy({{}, {tile, Claim::host, 16}, Side{image, Claim::device, 128}, 16, 5});
  EXPECT_THAT(findings(), OneFinding("16 bytes past", "5 rows of 16 bytes at a pitch of 16 span 80 bytes"));
}

TEST_F(CopyOverflow, AcceptsACopyAcrossAdjacentMappings) {
  const Address first = allocate(Kind::mapped, 1024);
  allocate(Kind::mapped, 1024);
  upload(first, host_alloc(2048), 2048);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(CopyOverflow, AcceptsMemoryOfUnknownExtent) {
  upload(device_alloc(4096), Address{0x55ff'0000'0000}, 4096);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(CopyOverflow, SurvivesANegativeSize) {
  memset(device_alloc(16) + 8, ~Bytes{0}, status::invalid_value);
  EXPECT_THAT(findings(), OneFinding("copy-overflow", "18,446,744,073,709,551,607 bytes past"));
}

TEST_F(CopyOverflow, CountsRepeatsAtOneLine) {
  const Address buffer = device_alloc(64), source = host_alloc(32);
  for (int i = 0; i < 500; ++i) at(20).upload(buffer, source, 64);
  EXPECT_THAT(findings(), OneFinding("reads 32 bytes past", "@20"));
  EXPECT_EQ(count_of_first(), 500);
}

TEST_F(CopyOverflow, AKernelThatOverrunsTheSameBufferIsAConsequence) {
  const Address buffer = device_alloc(100);
  upload(buffer, host_alloc(400), 400, status::invalid_value);
  launch(copier(), {device_alloc(400), buffer}, {{}, {100}});
  EXPECT_THAT(findings(), OneFinding("copy-overflow", "300 bytes past"));
}

TEST_F(CopyOverflow, CountsAWideMemsetInWords) {
  copy({.to = {device_alloc(400), Claim::device}, .width = 1600, .element = 4}, status::invalid_value);
  EXPECT_THAT(findings(), OneFinding("400 words of 4 bytes make 1,600 bytes", "counts 32-bit words, not bytes",
                                     "set at most 100 words"));
}

}  // namespace
}  // namespace cuvet
