#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

using DanglingPointer = Program;

TEST_F(DanglingPointer, GivesTheUseTheFreeAndTheAllocationAndFoldsLaterUses) {
  const Address out = device_alloc(4), buffer = at(3).device_alloc(400);
  at(5).free(buffer);
  at(7).launch(copier(), {out, buffer});
  download(host_alloc(400), buffer, 400, status::invalid_value);
  free(buffer);
  EXPECT_THAT(findings(), OneFinding("error[dangling-pointer]@7", "cudaFree freed it here@5", "allocated here@3"));
}

TEST_F(DanglingPointer, JudgesARepeatedLaunchAgainAfterAFree) {
  const auto k = copier();
  const Address out = device_alloc(4), in = device_alloc(4);
  for (int i = 0; i < 3; ++i) at(7).launch(k, {out, in});
  free(in);
  at(7).launch(k, {out, in});
  EXPECT_THAT(findings(), OneFinding("error[dangling-pointer]@7", "argument 2"));
}

TEST_F(DanglingPointer, AGraphsPinnedBufferWhoseAddressIsGivenOutAgain) {
  const Address buffer = device_alloc(400), staging = at(3).allocate(Allocation::Kind::pinned, 400);
  const Copy upload{.call = {}, .to = {buffer}, .from = Side{staging}, .width = 400, .recorded = true};
  copy(upload);
  const Handle graph = instantiate({.copies = {{Handle{1}, upload}}});
  for (const unsigned line : {3U, 9U}) {
    EXPECT_THAT(written(), IsEmpty());
    tell(event::Freeing{next_call("cudaFreeHost"), staging});
    tell(event::Allocated{{Allocation::Kind::pinned, staging, 400, StackId{line}}});
    at(20).launch_graph(graph);
  }
  EXPECT_THAT(findings(), OneFinding("error[dangling-pointer]@20", "reads freed host memory", "allocated here@9"));
}

TEST_F(DanglingPointer, ExplainsARefusedCopy) {
  const Address buffer = device_alloc(400);
  free(buffer);
  memset(buffer, 400, status::invalid_value);
  EXPECT_THAT(findings(), OneFinding("dangling-pointer", "cudaMemset writes freed memory"));
}

TEST_F(DanglingPointer, BlamesTheReplayOfAGraphThatWasRightWhenRecorded) {
  const auto k = copier();
  const std::array words = {device_alloc(4), device_alloc(4)};
  const Handle graph = instantiate({{at(10).record(k, {words[0], words[1]})}});
  at(20).launch_graph(graph);
  EXPECT_THAT(written(), IsEmpty());
  free(words[1]);
  at(30).launch_graph(graph);
  EXPECT_THAT(findings(), OneFinding("error[dangling-pointer]@30", "recorded with, here@10"));
}

TEST_F(DanglingPointer, AcceptsAnAddressThatWasAllocatedAgain) {
  const Address buffer = device_alloc(4);
  free(buffer);
  tell(event::Allocated{{Allocation::Kind::device, buffer, 8}});
  launch(copier(), {buffer, buffer});
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(DanglingPointer, AcceptsAFreedPointerThatTheKernelIgnores) {
  const Address buffer = device_alloc(4);
  free(buffer);
  launch(compiled("", 1, ""), {buffer});
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(DanglingPointer, WithoutPtxAFaultConvictsOnlyAFreeBeforeTheLaunch) {
  const Address early = device_alloc(4), late = device_alloc(4);
  free(early);
  launch(kernel("_Z4latePf", 1), {late});
  launch(kernel("_Z5earlyPf", 1), {early});
  free(late);
  fault();
  EXPECT_THAT(findings(), OneFinding("error[dangling-pointer]", "`early`"));
}

TEST_F(DanglingPointer, AGraphsCopyNodeUnlessItIsDisabledOrUpdated) {
  const Address buffer = device_alloc(128), other = device_alloc(128), pinned = allocate(Allocation::Kind::pinned, 128);
  const Copy node{.call = {}, .to = {buffer}, .from = Side{pinned}, .width = 128, .recorded = true};
  at(10).copy(node);
  const GraphContents contents{.copies = {{Handle{1}, node}}};
  const Handle stale = instantiate(contents), disabled = instantiate(contents), updated = instantiate(contents);
  launch_graph(stale);
  free(buffer);
  tell(event::NodeEnabled{disabled, Handle{1}, false});
  tell(event::NodeReplaced{{}, updated, Handle{1}, {.copies = {{{}, {{}, {other}, Side{pinned}, 128}}}}});
  for (const Handle graph : {disabled, updated}) launch_graph(graph);
  EXPECT_THAT(written(), IsEmpty());
  at(30).launch_graph(stale);
  EXPECT_THAT(findings(),
              OneFinding("error[dangling-pointer]@30 a graph's copy writes freed memory", "recorded with, here@10"));
}

}  // namespace
}  // namespace cuvet
