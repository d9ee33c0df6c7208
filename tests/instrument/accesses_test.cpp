#include <fstream>

#include "tests/instrument/host.hpp"

namespace cuvet::ptx::instrument {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Accesses : public Compiled {};
INSTANTIATE_TEST_SUITE_P(Builds, Accesses, testing::Values("optimised", "debug"));

TEST_P(Accesses, AJumpIntoTheNextBufferIsRecordedAndStillMade) {
  Host host(source(), "gather");
  const auto out = host.ints(2), values = host.ints(128, 1);
  host.ints(128, 2);
  EXPECT_THAT(host.run(shape(1, 2), {out, values, host.upload<int>({0, 127})}), IsEmpty());

  const auto records = host.run(shape(1, 2), {out, values, host.upload<int>({0, 130})});
  ASSERT_THAT(records, ElementsAre(IsAt(CheckKind::access, "gather")));
  EXPECT_EQ(records[0].offset(), 520);
  EXPECT_EQ(records[0].record.thread[0], 1);
  EXPECT_EQ(records[0].origin, (PointerOrigin{.kind = PointerOrigin::Kind::argument, .offset = 8}));
  EXPECT_EQ(records[0].check.members[0].site.index.loaded_through.value_or(PointerOrigin()).offset, 16);
  EXPECT_THAT(host.download(out, 2), ElementsAre(1, 2));
}

TEST_P(Accesses, ASiteIsRecordedOnceInEachLaunch) {
  Host host(source(), "gather");
  const std::vector arguments = {host.ints(64), host.ints(4), host.ints(64, -1)};
  EXPECT_THAT(host.run(shape(3, 64), arguments), SizeIs(1));
  EXPECT_THAT(host.run(shape(3, 64), arguments), SizeIs(1));
}

TEST_P(Accesses, ARecordOutlivesTheFault) {
  Host host(source(), "gather");
  const auto records = host.run(shape(1, 64), {host.ints(64), 0, host.ints(64, 3)});
  EXPECT_EQ(host.outcome.status, execute::Status::illegal_address);
  ASSERT_THAT(records, SizeIs(1));
  EXPECT_EQ(records[0].record.address, 12);
  EXPECT_EQ(records[0].record.bounds.size, 0);
}

TEST_P(Accesses, BoundsFollowAChoiceOfPointers) {
  Host host(source(), "choose");
  const auto small = host.ints(1), large = host.ints(2);
  EXPECT_THAT(host.run(shape(1, 2), {small, large, host.upload<int>({1, 0})}), IsEmpty());
  const auto records = host.run(shape(1, 2), {small, large, host.upload<int>({0, 1})});
  ASSERT_THAT(records, ElementsAre(IsAt(CheckKind::access, "choose")));
  EXPECT_EQ(records[0].record.bounds.start, small);
}

TEST_P(Accesses, BoundsFollowPointersThatSwap) {
  Host host(source(), "ping_pong");
  const auto large = host.ints(2), small = host.ints(1);
  EXPECT_THAT(host.run(shape(1, 2), {large, small, 1}), IsEmpty());
  const auto records = host.run(shape(1, 2), {large, small, 2});
  ASSERT_THAT(records, testing::Not(IsEmpty()));
  EXPECT_EQ(records[0].origin.offset, 8);
}

TEST_P(Accesses, ALoadedPointerIsLookedUp) {
  Host host(source(), "rows");
  const auto table = host.upload<std::uint64_t>({host.ints(256), host.ints(128), host.ints(256)});
  EXPECT_THAT(host.run(shape(3, 128), {table}), IsEmpty());
  const auto records = host.run(shape(3, 129), {table});
  ASSERT_THAT(records, ElementsAre(IsAt(CheckKind::access, "rows")));
  EXPECT_EQ(records[0].origin.kind, PointerOrigin::Kind::loaded);
  EXPECT_EQ(records[0].record.block[0], 1);
}

TEST_P(Accesses, ABiasedPointerMayLandInAnyBufferButNotBetween) {
  Host host(source(), "gather");
  host.ints(128);
  const auto values = host.ints(4), out = host.ints(1);
  EXPECT_THAT(host.run(shape(1, 1), {out, values - 400, host.ints(1, 103)}), IsEmpty());
  EXPECT_THAT(host.run(shape(1, 1), {out, values - 400, host.ints(1, 104)}), SizeIs(1));
}

TEST_P(Accesses, ADistanceMayLeadIntoAnotherBuffer) {
  Host given(source(), "by_distance"), computed(source(), "mirrored");
  const auto from = given.ints(4), to = given.ints(4);
  EXPECT_THAT(given.run(shape(1, 1), {from, to - from}), IsEmpty());
  EXPECT_THAT(given.run(shape(1, 1), {from, 16}), SizeIs(1));
  const std::vector pair = {computed.ints(4), computed.ints(4)};
  EXPECT_THAT(computed.run(shape(1, 4), pair), IsEmpty());
  EXPECT_THAT(computed.run(shape(1, 5), pair), SizeIs(1));
}

TEST_P(Accesses, AMisalignedAccessIsRecordedInsideItsBuffer) {
  Host host(source(), "words");
  const auto bytes = host.ints(4);
  EXPECT_THAT(host.run(shape(1, 1), {bytes + 2, 2}), IsEmpty());
  EXPECT_THAT(host.run(shape(1, 1), {bytes + 2, 4}), ElementsAre(IsAt(CheckKind::access, "words")));
  EXPECT_EQ(host.outcome.status, execute::Status::misaligned_address);
}

TEST_P(Accesses, EachSharedArrayHasItsOwnBounds) {
  Host host(source(), "two_arrays");
  EXPECT_THAT(host.run(shape(1, 32), {host.ints(32), 0}), IsEmpty());
  for (const int at : {1, -1}) {
    const auto records = host.run(shape(1, 32), {host.ints(32), static_cast<std::uint64_t>(at)});
    ASSERT_THAT(records, ElementsAre(IsAt(CheckKind::access, "two arrays")));
    EXPECT_THAT(records[0].origin.name, HasSubstr("first"));
    EXPECT_EQ(records[0].offset(), at > 0 ? 128 : -4);
  }
}

TEST_P(Accesses, DynamicSharedMemoryIsAsLargeAsTheLaunchSays) {
  Host host(source(), "dynamic");
  execute::Launch launch = shape(1, 8);
  launch.dynamic_shared = 32;
  EXPECT_THAT(host.run(launch, {host.ints(8)}), IsEmpty());
  launch.dynamic_shared = 31;
  const auto records = host.run(launch, {host.ints(8)});
  ASSERT_THAT(records, ElementsAre(IsAt(CheckKind::access, "dynamic")));
  EXPECT_EQ(records[0].origin.kind, PointerOrigin::Kind::dynamic_shared);
}

TEST_P(Accesses, LocalArraysAreChecked) {
  Host host(source(), "digits");
  EXPECT_THAT(host.run(shape(1, 1), {host.ints(1), 8}), IsEmpty());
  EXPECT_THAT(host.run(shape(1, 1), {host.ints(1), 9}), ElementsAre(IsAt(CheckKind::access, "digits")));
}

TEST_P(Accesses, VariablesAreTheOriginalModulesOrCopiesIfOnlyRead) {
  Host host(source(), "variables");
  host.variables = {{"table", host.ints(6)}, {"weights", host.ints(6, 10)}};
  const auto out = host.ints(1);
  EXPECT_THAT(host.run(shape(1, 1), {out, 5, 5}), IsEmpty());
  EXPECT_EQ(host.download(out, 1)[0], 13);
  EXPECT_EQ(host.download(host.variables["table"], 6)[5], 4);
  const auto records = host.run(shape(1, 1), {out, 6, 6});
  ASSERT_THAT(records,
              testing::UnorderedElementsAre(IsAt(CheckKind::access, "table"), IsAt(CheckKind::access, "weights")));
  for (const InstrumentedKernel::Variable& variable : host.code.variables)
    EXPECT_FALSE(variable.name == "table" && variable.has_copy);
}

TEST_P(Accesses, BoundsPassIntoFunctions) {
  Host host(source(), "calls");
  const auto out = host.ints(128);
  host.ints(128);
  EXPECT_THAT(host.run(shape(1, 1), {out, 128, 4}), IsEmpty());
  const auto global = host.run(shape(1, 1), {out, 129, 4}), shared = host.run(shape(1, 1), {out, 128, 5});
  ASSERT_THAT(global, ElementsAre(IsAt(CheckKind::access, "fill")));
  ASSERT_THAT(shared, ElementsAre(IsAt(CheckKind::access, "fill")));
  EXPECT_EQ(global[0].origin.kind, PointerOrigin::Kind::argument);
  EXPECT_THAT(shared[0].origin.name, HasSubstr("small"));
}

TEST_P(Accesses, AnAsynchronousCopyReadsOnlyWhatItDoesNotFill) {
  Host host(source(), "staged");
  const auto out = host.ints(1), in = host.ints(3);
  EXPECT_THAT(host.run(shape(1, 1), {out, in, 4}), IsEmpty());
  EXPECT_THAT(host.run(shape(1, 1), {out, in + 256, 16}), IsEmpty());
  EXPECT_THAT(host.run(shape(1, 1), {out, in, 3}), SizeIs(1));
}

TEST_P(Accesses, AMatrixEndsWithItsLastRow) {
  Host host(source(), "matrix");
  EXPECT_THAT(host.run(shape(1, 32), {host.ints(15 * 24 + 16), 24}), IsEmpty());
  EXPECT_THAT(host.run(shape(1, 32), {host.ints(15 * 24 + 15), 24}), SizeIs(1));
}

TEST_P(Accesses, WhatCannotBeRewrittenIsRefusedWithItsReason) {
  const Program program(source());
  EXPECT_THAT(instrument(program, "indirect").refusal, HasSubstr("function pointers"));
  EXPECT_THAT(instrument(program, "recursive").refusal, HasSubstr("recursive"));
  EXPECT_THAT(instrument(program, "absent").refusal, HasSubstr("missing"));
}

TEST_P(Accesses, ArgumentsLieWhereTheDriverSays) {
  const std::vector<Slot> slots = {{0, 8}, {16, 8}, {48, 8}};
  const InstrumentedKernel code = instrument(Program(source()), "gather", false, slots);
  EXPECT_EQ(code.argument_bytes, 56);
  std::vector<Bytes> offsets;
  for (const InstrumentedKernel::Argument& argument : code.arguments) {
    offsets.push_back(argument.offset);
    EXPECT_EQ(code.origins.at(argument.tag >> abi::Bounds::origin_shift).offset, argument.offset);
  }
  EXPECT_THAT(offsets, testing::UnorderedElementsAre(0, 16, 48));
}

// The executor reads more than the driver's compiler does.
bool assembles(const std::string& ptx, const std::string& name, std::string_view flags = "-O0") {
  const std::string path = text("{}/{}.ptx", BINARY_DIR, name);
  std::ofstream(path) << ptx;
  return std::system(text("'{}' {} -arch=sm_90 '{}' -o '{}.cubin'", PTXAS, flags, path, path).c_str()) == 0;
}

TEST_P(Accesses, PtxasAcceptsWhatThePassesWrite) {
  const Program program(source());
  for (const char* kernel :
       {"choose", "rows", "two_arrays", "digits", "variables", "calls", "matrix", "scans", "reduces"}) {
    EXPECT_TRUE(assembles(instrument(program, kernel, true).ptx, text("{}_{}", GetParam(), kernel))) << kernel;
  }
}

TEST(Assembler, AcceptsAnyFileNameAndLineZero) {
  const Program program(R"(.version 8.0
.target sm_90
.address_size 64
.file 1 ""
.file 2 "caf\303\251 \042a\042\\\n.cu"
.visible .entry lines() {
  .reg .b32 %r;
  .loc 1 3 0
  mov.u32 %r, 1;
  .loc 2 0 0
  mov.u32 %r, 2;
  .loc 2 4 0
  ret;
})");
  const std::string ptx = instrument(program, "lines").ptx;
  EXPECT_TRUE(assembles(ptx, "lines"));
  const Program rewritten(ptx);
  const Function& kernel = *rewritten.function("lines");
  EXPECT_EQ(source_frames(kernel, kernel.body().instructions.back()).at(0).file, "caf\303\251 \"a\"\\\n.cu");
}

// A kernel with many accesses to shared memory calls other functions of support/ than one with few.
TEST(Assembler, AcceptsSupportInOldPtx) {
  for (const int rounds : {1, 20}) {
    std::string exchanges;
    for (int round = 0; round < rounds; ++round)
      exchanges +=
          "st.shared.u32 [tile], %value; bar.sync 0; st.shared.u32 [%at], %value; ld.shared.u32 %value, [tile]; "
          "bar.sync 0;\n";
    const Program program(text(R"(.version 7.0
.target sm_80
.address_size 64
.visible .entry old(.param .u64 table) {{
  .reg .b64 %table, %row; .reg .b32 %value, %at;
  .shared .align 4 .b8 tile[128];
  ld.param.u64 %table, [table]; ld.global.u64 %row, [%table]; ld.global.u32 %value, [%row];
  shfl.sync.bfly.b32 %at, %value, 1, 31, %value;
  {} st.global.u32 [%row], %value;
}})",
                               exchanges));
    EXPECT_TRUE(assembles(instrument(program, "old", true).ptx_with_at_most(64, true), "old")) << rounds;
  }
}

// Such a kernel has launch bounds, inline PTX, and lines that belong to no file.
TEST(Assembler, AcceptsASortOfCub) {
  const Program program(read_file(BINARY_DIR "/library.ptx"));
  for (const bool thorough : {false, true}) {
    const InstrumentedKernel code = instrument(program, "sorts", thorough);
    EXPECT_TRUE(assembles(code.ptx_with_at_most(64, true), "sorts", thorough ? "-O1" : "-O3")) << code.refusal;
  }
}

}  // namespace
}  // namespace cuvet::ptx::instrument
