#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

class Hang : public Program {
 public:
  // Looks ten times a second, with the first stream's marker where it is.
  HangVerdict after(int tenths, bool host_waits = true) {
    HangVerdict verdict;
    for (int i = 0; i < tenths; ++i) {
      progress.now = static_cast<double>(++looks) / 10;
      progress.waiting = host_waits ? std::optional(wait) : std::nullopt;
      verdict = checker.on(progress, thread);
    }
    return verdict;
  }
  void launch_many(unsigned count) {
    for (unsigned line = 11; line < 11 + count; ++line) at(line).launch(spin, {});
  }

  const Stream side{own_context, Handle{10}};
  const std::shared_ptr<Kernel> spin = kernel("_Z4spinv", 0);
  const Call wait = at(90).next_call("cudaDeviceSynchronize");
  event::Progress progress{0, {{stream, 0}, {side, 0}}};
  Sequence& marker = progress.reached[0].launch;
  int looks = 0;
};

TEST_F(Hang, NamesTheLaunchItsTimeAndTheWait) {
  launch_many(3);
  marker = 1;
  const Finding finding = after(31).if_ended.value();
  EXPECT_EQ(finding.message, "kernel `spin` had run for 3.0 s when the process was ended");
  EXPECT_EQ(finding.stack, StackId{12});
  EXPECT_EQ(finding.notes.at(0).stack, StackId{90});
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Hang, AcceptsALongQueueThatMoves) {
  options.timeout = 1;
  for (launch_many(50); marker < 50; ++marker) {
    const HangVerdict verdict = after(8);
    ASSERT_TRUE(verdict.is_busy && !verdict.if_ended && !verdict.overdue);
  }
  EXPECT_FALSE(after(30).is_busy);
}

TEST_F(Hang, AcceptsALaunchThatIsNoSlowerThanEarlierOnes) {
  launch_many(2);
  after(30);
  marker = 1;
  EXPECT_FALSE(after(50).if_ended);
  EXPECT_TRUE(after(20).if_ended);
}

TEST_F(Hang, AcceptsAKernelThatServesAHostThatGetsOn) {
  launch_many(1);
  EXPECT_FALSE(after(50, false).if_ended);
  stream = side;
  for (int step = 0; step < 20; ++step) {
    launch_many(1);
    progress.reached[1].launch = checker.now();
    ASSERT_FALSE(after(5).if_ended);
  }
}

TEST_F(Hang, ATimeoutIsAnErrorWhateverElseGoesOn) {
  options.timeout = 2;
  launch_many(1);
  stream = side;
  at(20).launch(spin, {});
  EXPECT_FALSE(after(20, false).overdue);
  EXPECT_TRUE(after(2, false).overdue);
  EXPECT_TRUE(checker.time_out(true));
  EXPECT_THAT(findings(),
              OneFinding("error[hang]@11", "has run for 2.1 s", "had not finished either, on stream 0xa@20"));
}

TEST_F(Hang, ALaunchIsNotTimedWhileAnOlderOneOrAHostFunctionMayHoldItUp) {
  options.timeout = 2;
  launch_many(1);
  tell(event::StreamHeldUp{{stream = side, 1}});
  launch_many(1);
  after(15);
  marker = 1;
  EXPECT_FALSE(after(50).overdue);
  markers_passed = 1;
  EXPECT_FALSE(after(15).overdue);
  EXPECT_EQ(after(10).overdue, side);
}

TEST_F(Hang, ASuppressedLaunchRunsOnAndHidesNoOther) {
  options.timeout = 1;
  levels[Rule::hang] = Level::none;
  launch_many(2);
  EXPECT_TRUE(after(15).overdue);
  EXPECT_FALSE(checker.time_out(true));
  EXPECT_FALSE(after(15).overdue);
  stream = side;
  launch_many(1);
  EXPECT_EQ(after(15).overdue, side);
}

TEST_F(Hang, AGraphIsTimedAsAWhole) {
  const Handle graph = instantiate({.kernels = {record(spin, {}), record(kernel("_Z4nextv", 0), {})}});
  at(30).launch_graph(graph);
  const Finding finding = after(21).if_ended.value();
  EXPECT_THAT(finding.message, HasSubstr("one of 2 kernels of a graph had run for 2.0 s"));
  EXPECT_EQ(finding.stack, StackId{30});
  EXPECT_EQ(finding.notes.back().message, "the graph has kernel `next`, recorded here");
}

TEST_F(Hang, ADryRunSeesBlocksFinish) {
  options.dry_run = true;
  options.execution_budget = 4;
  progress.launching = at(7).next_call("cudaLaunchKernel");
  progress.executing = {1, "_Z4spinv", "spin", {{100}, {32}}, 0, true, DeviceSite{{{"spin", "k.cu", 3}}}};
  for (; progress.executing->blocks_finished < 10; ++progress.executing->blocks_finished)
    ASSERT_FALSE(after(5).if_ended);
  EXPECT_TRUE(after(15).if_ended);
  tell(event::WorkSkipped{.was_polling = true});
  EXPECT_THAT(findings(), OneFinding("error[hang]@7", "gave it up#3", "10 of 100 blocks"));
}

}  // namespace
}  // namespace cuvet
