#include "session/device/driver_log.hpp"

#include <gtest/gtest.h>

#include "session/runtime_tap.hpp"

namespace cuvet {
namespace {

class DriverLog : public testing::Test {
 public:
  void enter_call() {
    this_thread = {};
    runtime_tap::enter({&traits_});
  }
  ~DriverLog() override { this_thread = {}; }

 private:
  CallTraits traits_ = CallTraits::of("cudaMalloc");
};

TEST_F(DriverLog, GivesTheReasonsOfTheLastDriverCallOnce) {
  enter_call();
  driver_log::note_error("No context");
  driver_log::note_error("Returning 201 (CUDA_ERROR_INVALID_CONTEXT) from cuCtxGetDevice");
  driver_log::note_error("No heap fits");
  driver_log::note_error("Size is not aligned\n");
  driver_log::note_error("Returning 1 (CUDA_ERROR_INVALID_VALUE) from cuMemCreate");
  EXPECT_EQ(driver_log::take(), "No heap fits. Size is not aligned");
  EXPECT_EQ(driver_log::take(), "");
}

TEST_F(DriverLog, LeavesOutEarlierCallsAndCuvetsOwn) {
  enter_call();
  driver_log::note_error("About a call that succeeded in the end");
  runtime_tap::leave(0);
  runtime_tap::enter({this_thread.runtime.traits});
  this_thread.in_cuvet = true;
  driver_log::note_error("About a query of cuvet's");
  EXPECT_EQ(driver_log::take(), "");
}

TEST_F(DriverLog, CutsALongSentence) {
  enter_call();
  driver_log::note_error(std::string(5000, 'x'));
  EXPECT_EQ(driver_log::take(), std::string(400, 'x'));
}

}  // namespace
}  // namespace cuvet
