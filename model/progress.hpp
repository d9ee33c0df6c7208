// How far the device has got, and what the host waits for, as a watcher sees it several times a second.
#pragma once

#include "model/events.hpp"

namespace cuvet {

// A launch as a dry run's stand-in sees it.
struct ExecutingLaunch {
  std::uint64_t number = 0;  // of the stand-in's own
  std::string mangled_name, name;
  Configuration configuration;
  std::uint64_t blocks_finished = 0;
  bool polls = false;              // all its threads wait for a value to change
  std::optional<DeviceSite> site;  // where they loop or wait, once a block has run for long
  std::string deadlock = {};       // why it can never finish: "waits at barrier 1 for 64 threads"
};

namespace event {

struct Progress {
  double now = 0;  // seconds, leaving out those for which the process was stopped
  std::vector<StreamReached> reached = {};
  std::optional<Call> waiting = {};    // the call that has been in progress for longest, or a query that is repeated
  std::optional<Call> launching = {};  // the same among launches, which a dry run executes inside the call
  std::optional<ExecutingLaunch> executing = {};  // the oldest
  Sequence launches = ~Sequence{0};               // made before the markers were read
};

// The stream's later work waits for something other than a launch, which has ended once the marker is passed.
struct StreamHeldUp {
  Marker marker;
};

// It comes before the failure that the stand-in turns it into.
struct Deadlocked {
  ExecutingLaunch launch;
};

}  // namespace event

}  // namespace cuvet
