#include "model/timeline.hpp"

#include <gmock/gmock.h>

#include <rapidcheck.h>

#include <set>

namespace cuvet {
namespace {

class Timelines : public testing::Test {
 protected:
  void launch(Stream stream, Blob arguments = {}) {
    points.push_back(timeline.mark(stream));
    timeline.add({{}, kernel.get(), {}, stream, arguments});
  }
  std::size_t unfinished() { return timeline.unfinished(Handle{}).size(); }
  std::size_t not_awaited_by(Stream stream) {
    return timeline.not_before(points, timeline.mark(stream)).value().size();
  }

  std::vector<PointId> points;
  std::shared_ptr<Kernel> kernel = std::make_shared<Kernel>();
  Timeline timeline;
  const Stream legacy{}, blocking{{}, Handle{10}}, independent{{}, Handle{11}};
};

TEST_F(Timelines, TheDefaultStreamWaitsOnlyForBlockingStreams) {
  timeline.stream_created(blocking, true);
  timeline.stream_created(independent, false);
  for (const Stream& stream : {legacy, blocking, independent}) launch(stream);
  timeline.stream_finished(legacy, timeline.now());
  ASSERT_EQ(unfinished(), 1);
  EXPECT_EQ(timeline.unfinished(Handle{})[0]->stream, independent);
}

TEST_F(Timelines, AnEventCoversTheLaunchesBeforeIt) {
  launch(blocking);
  timeline.event_recorded(Handle{5}, blocking);
  launch(blocking);
  timeline.event_finished(Handle{5});
  EXPECT_EQ(unfinished(), 1);
}

TEST_F(Timelines, SaysWhenTheRingHasWrapped) {
  for (std::size_t i = 0; i < LaunchHistory::capacity; ++i) launch(legacy);
  EXPECT_FALSE(timeline.lost_unfinished({}));
  launch(legacy);
  EXPECT_TRUE(timeline.lost_unfinished({}));
  EXPECT_EQ(unfinished(), LaunchHistory::capacity);
}

TEST_F(Timelines, KeepsAKernelWhileOneOfItsLaunchesIsInTheRingAndNotMuchLonger) {
  std::vector<std::weak_ptr<Kernel>> launched;
  for (std::size_t i = 0; i < 5 * LaunchHistory::capacity; ++i) {
    launched.emplace_back(kernel = std::make_shared<Kernel>());
    launch(legacy);
    ASSERT_FALSE(launched[i < LaunchHistory::capacity ? 0 : i + 1 - LaunchHistory::capacity].expired()) << i;
  }
  EXPECT_TRUE(launched[2 * LaunchHistory::capacity].expired());
}

TEST_F(Timelines, AStreamThatWasDestroyedAndComesBackIsBusyAgain) {
  for (int life = 0; life < 2; ++life) {
    launch(blocking);
    EXPECT_THAT(timeline.busy_streams(), testing::ElementsAre(blocking));
    timeline.stream_destroyed(blocking);
    timeline.context_finished({}, timeline.now());
    EXPECT_EQ(unfinished(), 0);
  }
}

TEST_F(Timelines, NeverGivesOneLaunchTheArgumentsOfAnother) {
  for (unsigned i = 1; i <= 400; ++i) launch(legacy, Blob(30000, static_cast<std::uint8_t>(i)));
  std::size_t kept = 0;
  for (const PastLaunch* past : timeline.unfinished(Handle{})) {
    const auto arguments = timeline.launch_of(*past).arguments;
    if (arguments.empty()) continue;
    ++kept;
    EXPECT_EQ(std::count(arguments.begin(), arguments.end(), static_cast<std::uint8_t>(past->sequence)), 30000);
  }
  EXPECT_EQ(kept, 139);
}

TEST_F(Timelines, WaitingForAStreamFinishesWhatThatStreamWaitedFor) {
  timeline.stream_created(independent, false);
  launch(blocking);
  timeline.event_recorded(Handle{5}, blocking);
  timeline.stream_waits_for(independent, Handle{5});
  timeline.stream_finished(independent, timeline.now());
  EXPECT_EQ(unfinished(), 0);
}

TEST_F(Timelines, BlockingStreamsAreOrderedOnlyThroughTheDefaultStream) {
  const Stream other{{}, Handle{12}};
  for (int time = 0; time < 2; ++time) {
    launch(blocking);
    EXPECT_EQ(not_awaited_by(other), 1);
    timeline.stream_used(legacy);
    EXPECT_EQ(not_awaited_by(other), 0);
  }
}

TEST_F(Timelines, TheDefaultStreamPassesOnWhatABlockingStreamHasComeToWaitFor) {
  const Stream other{{}, Handle{12}};
  timeline.stream_created(independent, false);
  launch(independent);
  timeline.event_recorded(Handle{5}, independent);
  timeline.stream_used(legacy);
  timeline.stream_waits_for(blocking, Handle{5});
  EXPECT_EQ(not_awaited_by(other), 1);
  timeline.stream_used(legacy);
  EXPECT_EQ(not_awaited_by(other), 0);
}

TEST_F(Timelines, AMarkerLeavesTheOneLaunchThatWasRunning) {
  for (int i = 0; i < 100; ++i) launch(blocking);
  timeline.stream_reached(blocking, 41);
  ASSERT_EQ(unfinished(), 1);
  EXPECT_EQ(timeline.unfinished(Handle{})[0]->sequence, 42);
}

TEST_F(Timelines, AChainOfStreamsIsFinishedByAWaitForItsEnd) {
  constexpr std::uint64_t streams = 10'000;
  for (std::uint64_t i = 1; i <= streams; ++i) {
    const Stream stream{{}, Handle{100 + i}};
    timeline.stream_created(stream, false);
    if (i > 1) timeline.stream_waits_for(stream, Handle{i - 1});
    launch(stream);
    timeline.event_recorded(Handle{i}, stream);
  }
  timeline.event_finished(Handle{streams - 1});
  EXPECT_EQ(unfinished(), 1);
  EXPECT_TRUE(timeline.is_busy(Handle{}));
  timeline.event_finished(Handle{streams});
  EXPECT_FALSE(timeline.is_busy());
}

TEST_F(Timelines, AWaitDoesNotCoverWhatAnotherThreadLaunchedMeanwhile) {
  launch(blocking);
  const Sequence began = timeline.now();
  launch(blocking);
  launch(legacy);
  timeline.stream_finished(legacy, began);
  EXPECT_EQ(unfinished(), 2);
  timeline.stream_finished(legacy, timeline.now());
  EXPECT_EQ(unfinished(), 0);
}

// The plain model: each stream and event has the set of all the launches that it comes after.
TEST(Timeline, AgreesWithASetOfLaunchesForEachStream) {
  EXPECT_TRUE(rc::check([](const std::vector<std::tuple<std::uint8_t, std::uint8_t, std::uint8_t>>& steps) {
    using Launches = std::set<Sequence>;
    const std::array<Stream, 5> streams = {
        Stream{}, {{}, Handle{10}}, {{}, Handle{11}}, {{}, Handle{12}}, {{}, Handle{13}}};
    constexpr std::size_t blocking = 3;  // the first three, the legacy stream among them
    const auto kernel = std::make_shared<Kernel>();
    Timeline timeline;
    for (std::size_t i = 1; i < streams.size(); ++i) timeline.stream_created(streams[i], i < blocking);
    std::array<Launches, 5> after;
    std::map<Handle, Launches> events;
    Launches unfinished;
    std::map<PointId, Sequence> points;
    const bool marks = steps.size() % 2 == 0;
    const auto use = [&](std::size_t s) {
      for (std::size_t other = 0; other < blocking && s < blocking; ++other) {
        if (other != s && (s == 0 || other == 0)) after[s].merge(Launches(after[other]));
      }
    };
    const auto without = [](Launches all, const Launches& some) {
      std::erase_if(all, [&some](Sequence launch) { return some.contains(launch); });
      return all;
    };
    const auto numbers = [](const std::vector<const PastLaunch*>& launches) {
      Launches result;
      for (const PastLaunch* launch : launches) result.insert(launch->sequence);
      return result;
    };

    for (const auto& [action, which, number] : steps) {
      const std::size_t s = which % streams.size();
      const Handle event{1U + number % 3U};
      if (action % 8 < 3) {
        use(s);
        const PointId point = marks ? timeline.mark(streams[s]) : PointId::none;
        std::vector<PointId> running;
        for (const auto& [earlier, launch] : points) {
          if (timeline.may_be_running(earlier)) running.push_back(earlier);
        }
        Launches beside;
        const std::set<PointId> unordered = timeline.not_before(running, point).value();
        for (const PointId earlier : unordered) beside.insert(points.at(earlier));
        RC_ASSERT(!marks || beside == without(unfinished, after[s]));
        points[point] = timeline.now() + 1;
        after[s].insert(timeline.add({{}, kernel.get(), {}, streams[s]}).sequence);
        unfinished.insert(timeline.now());
      } else if (action % 8 == 3 || !events.contains(event)) {
        use(s);
        timeline.event_recorded(event, streams[s]);
        events[event] = after[s];
      } else if (action % 8 < 6) {
        use(s);
        timeline.stream_waits_for(streams[s], event);
        after[s].merge(Launches(events[event]));
      } else if (action % 8 == 6) {
        timeline.event_finished(event);
        unfinished = without(unfinished, events[event]);
      } else {
        if (s == 0) use(s);
        timeline.stream_finished(streams[s], timeline.now());
        unfinished = without(unfinished, after[s]);
      }
      RC_ASSERT(numbers(timeline.unfinished(Handle{})) == unfinished);
      RC_ASSERT(timeline.is_busy() == !unfinished.empty());
    }
  }));
}

}  // namespace
}  // namespace cuvet
