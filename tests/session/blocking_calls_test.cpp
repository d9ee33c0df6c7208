#include "session/blocking_calls.hpp"

#include <gtest/gtest.h>

namespace cuvet {
namespace {

class Blocked : public testing::Test {
 protected:
  void query(bool is_not_ready) { calls.leave(calls.enter({"cudaStreamQuery"}), is_not_ready); }

  std::atomic<bool> is_stalled = false;
  BlockingCalls calls{is_stalled};
};

TEST_F(Blocked, ACallWaitsOnceItHasLastedAndItsEndEndsTheStall) {
  const BlockingCalls::Id wait = calls.enter({"cudaMemcpy"});
  EXPECT_FALSE(calls.look().waiting);
  const BlockingCalls::Look look = calls.look();
  EXPECT_EQ(look.waiting.value().name, "cudaMemcpy");
  calls.confirm_stall(look);
  query(false);
  EXPECT_TRUE(is_stalled);
  calls.leave(wait, false);
  EXPECT_FALSE(is_stalled);
  calls.confirm_stall(look);
  EXPECT_FALSE(is_stalled);
}

TEST_F(Blocked, QueriesWaitWhileTheyAreRepeatedAndFail) {
  query(true);
  EXPECT_FALSE(calls.look().waiting);
  query(true);
  calls.confirm_stall(calls.look());
  query(true);
  EXPECT_TRUE(is_stalled);
  query(false);
  EXPECT_FALSE(is_stalled || calls.look().waiting);
}

TEST_F(Blocked, QueriesThatHaveStoppedAreNoWait) {
  query(true);
  query(true);
  for (int look = 0; look < 20; ++look) calls.look();
  EXPECT_FALSE(calls.look().waiting);
}

}  // namespace
}  // namespace cuvet
