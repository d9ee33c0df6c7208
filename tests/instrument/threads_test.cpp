#include "tests/instrument/host.hpp"

namespace cuvet::ptx::instrument {
namespace {

using testing::Contains;
using testing::IsEmpty;

MATCHER_P(IsOfKind, kind, "") { return arg.check.kind == kind; }
auto only(CheckKind kind) { return testing::AllOf(testing::Not(IsEmpty()), testing::Each(IsOfKind(kind))); }

class Threads : public Compiled {};
INSTANTIATE_TEST_SUITE_P(Builds, Threads, testing::Values("optimised", "debug"));

TEST_P(Threads, ARaceNamesBothLinesAndBothThreads) {
  Host host(source(), "exchange", true);
  const auto records = host.run(shape(1, 64), {host.ints(64), 32, 0});
  const auto race = std::ranges::find(records, CheckKind::race, [](const Recorded& r) { return r.check.kind; });
  ASSERT_NE(race, records.end());
  EXPECT_THAT((std::vector{race->line, race->other_line}),
              testing::UnorderedElementsAre(marked("exchange writes"), marked("exchange reads")));
  EXPECT_EQ(race->record.thread[0] ^ race->record.other_thread, 32);
}

TEST_P(Threads, AWarpFunctionOrdersOnlyItsWarp) {
  Host host(source(), "exchange", true);
  const auto out = host.ints(64);
  EXPECT_THAT(host.run(shape(1, 64), {out, 1, 0}), Contains(IsOfKind(CheckKind::race)));
  EXPECT_THAT(host.run(shape(1, 64), {out, 1, 1}), IsEmpty());
  EXPECT_THAT(host.run(shape(1, 64), {out, 32, 1}), Contains(IsOfKind(CheckKind::race)));
  EXPECT_THAT(host.run(shape(9, 64), {out, 32, 2}), IsEmpty());
  EXPECT_EQ(host.download(out, 1)[0], 33);
}

TEST_P(Threads, AWriteRacesWithReadsWhicheverThreadMakesIt) {
  Host host(source(), "overwrites", true);
  for (const std::uint64_t writer : {0U, 31U, 32U, 63U}) {
    EXPECT_THAT(host.run(shape(1, 64), {host.ints(64), writer}), only(CheckKind::race)) << writer;
  }
  EXPECT_THAT(host.run(shape(1, 1), {host.ints(1), 0}), IsEmpty());
}

TEST_P(Threads, EqualValuesAreNoRaceForThoseThatWriteThem) {
  Host host(source(), "all_write", true);
  EXPECT_THAT(host.run(shape(1, 64), {host.ints(64), 0, 64}), IsEmpty());
  EXPECT_THAT(host.run(shape(1, 64), {host.ints(64), 1, 64}), only(CheckKind::race));
  EXPECT_THAT(host.run(shape(1, 64), {host.ints(64), 0, 32}), Contains(IsOfKind(CheckKind::race)));
}

TEST_P(Threads, BytesOfOneWordAreApart) {
  Host host(source(), "bytes", true);
  EXPECT_THAT(host.run(shape(1, 64), {host.ints(64)}), IsEmpty());
}

TEST_P(Threads, AtomicsDoNotRaceButNeedAValueToStartFrom) {
  Host host(source(), "counts", true);
  EXPECT_THAT(host.run(shape(2, 64), {host.ints(1), 1}), IsEmpty());
  EXPECT_THAT(host.run(shape(2, 64), {host.ints(1), 0}), only(CheckKind::unwritten));
}

TEST_P(Threads, AFlagIsNotModelledAndNotAccused) {
  Host host(source(), "handshake", true);
  EXPECT_THAT(host.run(shape(1, 64), {host.ints(1)}), IsEmpty());
  EXPECT_THAT(host.code.unchecked, testing::HasSubstr("flags"));
}

TEST_P(Threads, AFenceThatNoFlagFollowsLeavesRacesChecked) {
  Host host(source(), "tickets", true);
  EXPECT_THAT(host.run(shape(1, 64), {host.ints(64), 1}), IsEmpty());
  // With -G the fence lies in a function, and anything may follow that.
  const bool is_checked = GetParam() != "debug";
  EXPECT_EQ(host.code.unchecked.empty(), is_checked);
  EXPECT_EQ(host.run(shape(1, 64), {host.ints(64), 0}).empty(), !is_checked);
}

TEST_P(Threads, TwoBarriersAreTwoThoughExitedWarpsMeetNeither) {
  Host host(source(), "halves", true);
  EXPECT_THAT(host.run(shape(1, 128), {host.ints(64), 64}), IsEmpty());
  const auto records = host.run(shape(1, 128), {host.ints(64), 32});
  ASSERT_THAT(records, only(CheckKind::barrier));
  EXPECT_THAT((std::vector{records[0].line, records[0].other_line}),
              testing::UnorderedElementsAre(marked("leaders"), marked("others")));
}

TEST_P(Threads, AMaskMustHoldItsCallers) {
  Host host(source(), "votes", true);
  EXPECT_THAT(host.run(shape(1, 32), {host.ints(32), 0xFF, 8}), IsEmpty());
  const auto records = host.run(shape(1, 32), {host.ints(32), 0xFF, 9});
  ASSERT_THAT(records, only(CheckKind::warp_mask));
  EXPECT_EQ(records[0].record.thread[0], 8);
}

TEST_P(Threads, WithoutSlotsAKernelStillComputes) {
  Host host(source(), "reduces", true);
  host.slots = 0;
  const auto out = host.ints(1);
  EXPECT_THAT(host.run(shape(1, 64), {out, 64}), IsEmpty());
  EXPECT_EQ(host.download(out, 1)[0], 64);
}

TEST_P(Threads, MovingUnwrittenBytesIsQuietAndComputingAResultIsNot) {
  Host moves(source(), "moves", true), adds(source(), "adds", true);
  EXPECT_THAT(moves.run(shape(1, 8), {moves.ints(8), moves.unwritten_ints(8)}), IsEmpty());
  const auto in = adds.unwritten_ints(8);
  EXPECT_THAT(adds.run(shape(1, 5), {in, adds.ints(8)}), IsEmpty());
  EXPECT_THAT(adds.run(shape(1, 5), {adds.ints(8), in}), IsEmpty());
  const auto records = adds.run(shape(1, 6), {adds.ints(8), in});
  ASSERT_THAT(records, testing::ElementsAre(IsAt(CheckKind::unwritten, "adds")));
  EXPECT_EQ(records[0].record.address, in + 20);
}

TEST_P(Threads, ABranchAnIndexAndADifferenceAreUses) {
  for (const char* kernel : {"branches", "subtracts"}) {
    Host host(source(), kernel, true);
    EXPECT_THAT(host.run(shape(1, 1), {host.ints(1), host.unwritten_ints(2)}), only(CheckKind::unwritten)) << kernel;
  }
  Host host(source(), "gather", true);
  EXPECT_THAT(host.run(shape(1, 1), {host.ints(1), host.ints(1), host.unwritten_ints(1)}), only(CheckKind::unwritten));
}

TEST_P(Threads, AResultThatIsThrownAwayIsNoUse) {
  for (const char* kernel : {"discards", "scans"}) {
    Host host(source(), kernel, true);
    EXPECT_THAT(host.run(shape(1, 32), {host.ints(32), host.unwritten_ints(32), 0}), IsEmpty()) << kernel;
    EXPECT_THAT(host.run(shape(1, 32), {host.ints(32), host.unwritten_ints(32), 1}), only(CheckKind::unwritten))
        << kernel;
  }
}

TEST_P(Threads, ATaintGoesWhereAShuffleTakesItsValue) {
  Host host(source(), "shuffles", true);
  const auto out = host.ints(33), written = host.ints(1, 1), unwritten = host.unwritten_ints(1);
  for (const std::uint64_t how : {0U, 1U, 2U, 3U}) {
    for (const std::uint64_t reader : {0U, 7U, 8U, 12U, 13U, 15U, 18U}) {
      const bool is_reported =
          !host.run(shape(1, 32), {out, written, unwritten, how, how == 0 ? 2U : 5U, reader}).empty();
      EXPECT_EQ(is_reported, host.download(out, 32).at(reader) == 0) << how << " " << reader;
    }
  }
}

TEST_P(Threads, ATaintPassesThroughSharedMemory) {
  Host host(source(), "reduces", true);
  EXPECT_THAT(host.run(shape(6, 64), {host.ints(1), 64}), IsEmpty());
  EXPECT_THAT(host.run(shape(6, 64), {host.ints(1), 63}), testing::ElementsAre(IsAt(CheckKind::unwritten, "reduces")));
}

TEST(LargeKernels, KeepTheDefaultChecksAndSayWhatTheyLose) {
  const auto with_accesses = [](int count) {
    std::string ptx =
        ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k() {\n"
        ".shared .align 4 .b8 tile[256]; .reg .b32 start, at, value; mov.u32 start, tile; mov.u32 value, %tid.x;\n";
    for (int i = 0; i < count; ++i)
      ptx += "mad.lo.u32 at, value, 4, start; ld.shared.u32 value, [at]; st.shared.u32 [at+4], value;\n";
    return instrument(Program(ptx + "ret; }\n"), "k", true);
  };
  EXPECT_EQ(with_accesses(10).unchecked, "");
  const InstrumentedKernel large = with_accesses(1200);
  EXPECT_THAT(large.unchecked, testing::HasSubstr("too many accesses"));
  EXPECT_FALSE(large.marks_global_writes);
  EXPECT_THAT(large.checks, testing::AllOf(testing::SizeIs(testing::Ge(1200)),
                                           testing::Each(testing::Field(&AccessCheck::kind, CheckKind::access))));
}

TEST(Library, CubsSortsAreQuietOnAPartialTile) {
  Host host(read_file(BINARY_DIR "/library.ptx"), "sorts", true);
  std::vector<int> keys(150);
  std::ranges::generate(keys,
                        [next = 1U]() mutable { return static_cast<int>((next = next * 1664525 + 1013904223) >> 1); });
  const auto out = host.unwritten_ints(keys.size());
  EXPECT_THAT(host.run(shape(1, 64), {out, host.upload(keys), keys.size()}), IsEmpty());
  EXPECT_EQ(host.code.unchecked, "");
  std::ranges::sort(keys);
  EXPECT_EQ(host.download(out, keys.size()), keys);
}

}  // namespace
}  // namespace cuvet::ptx::instrument
