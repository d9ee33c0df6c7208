#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

class AsyncHazard : public Program {
 protected:
  void queue_upload() {
    host_bytes[pinned] = {1, 2, 3, 4};
    checker.thorough().copy_queued({at(5).next_call("cudaMemcpyAsync"), {buffer}, Side{pinned}, 4}, {{}, 1});
  }
  std::vector<std::string> after_refill() {
    host_bytes[pinned] = {9, 9, 9, 9};
    checker.thorough().review_pending(next_call("cudaStreamSynchronize"));
    return findings();
  }
  void launch_on_side_stream() {
    checker.model().timeline.stream_created(stream = side, false);
    launch(copier(), {buffer, buffer}, {{}, {100}});
  }
  std::vector<std::string> after_download(Bytes offset) {
    checker.thorough().before_copy({next_call("cudaMemcpy"), {pinned}, Side{buffer + offset}, 400});
    return findings();
  }

  const Stream side{{}, Handle{10}};
  const Address pinned = allocate(Allocation::Kind::pinned, 400), buffer = device_alloc(800);
};

TEST_F(AsyncHazard, ASourceChangedWhileItsCopyIsQueued) {
  queue_upload();
  EXPECT_THAT(after_refill(), OneFinding("error[async-hazard]@5", "was changed while the copy was still queued"));
}

TEST_F(AsyncHazard, ASourceFreedWhileItsCopyIsQueued) {
  queue_upload();
  checker.thorough().review_pending(next_call("cudaFreeHost"), pinned);
  EXPECT_THAT(findings(), OneFinding("warning[async-hazard]@5", "freed by this cudaFreeHost"));
}

TEST_F(AsyncHazard, AChangeWithNoWaitRacesEvenIfTheCopyHasRun) {
  queue_upload();
  markers_passed = 1;
  EXPECT_THAT(after_refill(), OneFinding("warning[async-hazard]@5", "with no wait for the copy"));
}

TEST_F(AsyncHazard, AcceptsAChangeAfterAKernelThatMaySetAFlag) {
  const Address flag = allocate(Allocation::Kind::pinned, 4);
  queue_upload();
  launch(copier(), {flag, buffer});
  markers_passed = 1;
  EXPECT_THAT(after_refill(), IsEmpty());
}

TEST_F(AsyncHazard, AcceptsAChangeAfterAWait) {
  queue_upload();
  checker.thorough().review_pending(next_call("cudaEventSynchronize"));
  markers_passed = 1;
  EXPECT_THAT(after_refill(), IsEmpty());
}

TEST_F(AsyncHazard, AcceptsAChangeThatAQueuedDownloadMakes) {
  checker.thorough().copy_queued({next_call("cudaMemcpyAsync"), {pinned}, Side{buffer}, 4}, {{}, 1});
  queue_upload();
  EXPECT_THAT(after_refill(), IsEmpty());
}

TEST_F(AsyncHazard, ACopyThatDoesNotWaitForItsWriter) {
  launch_on_side_stream();
  EXPECT_THAT(after_download(0), OneFinding("async-hazard", "not ordered after kernel `copy`"));
}

TEST_F(AsyncHazard, AcceptsACopyOfAnotherPartOfTheBuffer) {
  launch_on_side_stream();
  EXPECT_THAT(after_download(400), IsEmpty());
}

TEST_F(AsyncHazard, AcceptsACopyOrderedByAnEvent) {
  launch_on_side_stream();
  checker.model().timeline.event_recorded(Handle{3}, side);
  checker.model().timeline.stream_waits_for({}, Handle{3});
  EXPECT_THAT(after_download(0), IsEmpty());
}

}  // namespace
}  // namespace cuvet
