// What a watched process asks of its helper. Each request names the type of its reply.
#pragma once

#include "channel/questions.hpp"
#include "model/finding.hpp"

namespace cuvet::message {

struct SetFiles {
  using Reply = Done;
  std::vector<LoadedFile> files;
  void serialize(auto& archive) { archive(files); }
};

// They are numbered in the order sent.
struct AddPythonFrames {
  using Reply = Done;
  std::vector<PythonFrame> frames;
  void serialize(auto& archive) { archive(frames); }
};

// Between these, a new helper is told what one that died was told, and writes none of it again.
struct Replay {
  using Reply = Done;
  bool begins = false;
  void serialize(auto& archive) { archive(begins); }
};

struct Draft {
  using Reply = bool;  // whether a suppression matches it
  FindingId id{};
  BasicFinding<RawStack> finding;
  std::string pytest_current_test;
  void serialize(auto& archive) { archive(id, finding, pytest_current_test); }
};

// A finding to write if the process ends while Mailbox::is_stalled is set. It replaces the last one.
struct StandBy {
  using Reply = Done;
  BasicFinding<RawStack> finding;
  std::string pytest_current_test;
  void serialize(auto& archive) { archive(finding, pytest_current_test); }
};

// For a finding that has no slot in the mailbox.
struct SetTally {
  using Reply = Done;
  FindingId id{};
  std::uint64_t count = 0;
  LevelsAtExit at_exit = {};
  void serialize(auto& archive) { archive(id, count, at_exit.on_success, at_exit.on_failure); }
};

struct Publish {
  using Reply = bool;  // whether the user was told of an error
  FindingId id{};
  Level level{};
  void serialize(auto& archive) { archive(id, level); }
};

// What Publish would do, without doing it.
struct Foresee {
  using Reply = std::string;  // the title of the error; empty if there would be none
  FindingId id{};
  Level level{};
  void serialize(auto& archive) { archive(id, level); }
};

struct AddNote {
  using Reply = Done;
  FindingId id{};
  BasicNote<RawStack> note;
  void serialize(auto& archive) { archive(id, note); }
};

// It is counted in the mailbox.
struct AddGap {
  using Reply = Done;
  GapId id{};
  Gap gap;
  void serialize(auto& archive) { archive(id, gap); }
};

struct AddUnmodelled {
  using Reply = Done;
  std::string call;
  void serialize(auto& archive) { archive(call); }
};

// The helper writes what is undecided and would count if the program ended now, and says which findings were met since
// the last test ended.
struct EndTest {
  using Reply = Done;
  std::string name;
  void serialize(auto& archive) { archive(name); }
};

// The helper writes the summary, leaves the verdict in the mailbox, and ends.
struct Finish {
  using Reply = Done;
  bool failed = false;
  std::vector<KernelRow> kernels = {};
  void serialize(auto& archive) { archive(failed, kernels); }
};

using Request = std::variant<Question, SetFiles, AddPythonFrames, Replay, Draft, StandBy, SetTally, Publish, Foresee,
                             AddNote, AddGap, AddUnmodelled, EndTest, Finish>;

}  // namespace cuvet::message
