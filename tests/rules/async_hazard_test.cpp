#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

class AsyncHazard : public Program {
 protected:
  AsyncHazard() { options.thorough = true; }

  void queue_upload() {
    host_bytes[pinned] = {1, 2, 3, 4};
    tell(event::CopyMarked{{at(5).next_call("cudaMemcpyAsync"), {buffer}, Side{pinned}, 4}, {{}, 1}});
  }
  std::vector<std::string> after_refill() {
    host_bytes[pinned] = {9, 9, 9, 9};
    tell(event::Waiting{next_call("cudaStreamSynchronize")});
    return findings();
  }
  void launch_on_side_stream() {
    tell(event::StreamCreated{stream = side, false});
    launch(copier(), {buffer, buffer}, {{}, {100}});
  }
  std::vector<std::string> after_download(Bytes offset) {
    stream = {own_context};
    download(pinned, buffer + offset, 400);
    return findings();
  }

  const Stream side{own_context, Handle{10}};
  const Address pinned = allocate(Allocation::Kind::pinned, 400), buffer = device_alloc(800);
};

TEST_F(AsyncHazard, ASourceChangedWhileItsCopyIsQueued) {
  queue_upload();
  EXPECT_THAT(after_refill(), OneFinding("error[async-hazard]@5", "was changed while the copy was still queued"));
}

TEST_F(AsyncHazard, ASourceFreedWhileItsCopyIsQueued) {
  queue_upload();
  free(pinned, "cudaFreeHost");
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
  tell(event::Waiting{next_call("cudaEventSynchronize")});
  markers_passed = 1;
  EXPECT_THAT(after_refill(), IsEmpty());
}

TEST_F(AsyncHazard, AcceptsAChangeThatAQueuedDownloadMakes) {
  tell(event::CopyMarked{{next_call("cudaMemcpyAsync"), {pinned}, Side{buffer}, 4}, {{}, 1}});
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
  tell(event::EventRecorded{Handle{3}, side});
  tell(event::StreamWaits{{own_context}, Handle{3}});
  EXPECT_THAT(after_download(0), IsEmpty());
}

TEST_F(AsyncHazard, AcceptsACopyAfterAnEventOfTheWholeContext) {
  launch_on_side_stream();
  tell(event::ContextEventRecorded{Handle{3}, own_context});
  tell(event::EventFinished{Handle{3}});
  EXPECT_THAT(after_download(0), IsEmpty());
}

TEST_F(AsyncHazard, AcceptsACopyAfterAHostFunctionThatFollowsTheKernel) {
  launch_on_side_stream();
  tell(event::StreamSignals{side, true});
  EXPECT_THAT(after_download(0), IsEmpty());
}

TEST_F(AsyncHazard, AHostFunctionBeforeTheKernelOrdersNothing) {
  tell(event::StreamCreated{side, false});
  tell(event::StreamSignals{side, true});
  launch_on_side_stream();
  EXPECT_THAT(after_download(0), OneFinding("async-hazard", "not ordered after"));
}

TEST_F(AsyncHazard, AcceptsACopyOrderedByAGraphsEventNode) {
  tell(event::StreamCreated{stream = side, false});
  launch_graph(instantiate(
      {.kernels = {record(copier(), {buffer, buffer}, {{}, {100}})}, .recorded_events = {{Handle{1}, Handle{3}}}}));
  tell(event::StreamWaits{{own_context}, Handle{3}});
  EXPECT_THAT(after_download(0), IsEmpty());
}

}  // namespace
}  // namespace cuvet
