// What a watched process asks of its helper. Each request names the type of its reply.
#pragma once

#include <variant>

#include "model/facts.hpp"
#include "model/finding.hpp"

namespace cuvet {

// Return addresses, innermost first.
using RawStack = std::vector<Address>;

struct LoadedFile {
  std::string path;
  std::uint64_t bias = 0;  // added to the file's addresses
  Address begin{}, end{};

  void serialize(auto& archive) { archive(path, bias, begin, end); }
};

namespace message {

struct Done {
  void serialize(auto&) {}
};

struct SetFiles {
  using Reply = Done;
  std::vector<LoadedFile> files;
  void serialize(auto& archive) { archive(files); }
};

struct Draft {
  using Reply = Done;
  FindingId id{};
  BasicFinding<RawStack> finding;
  void serialize(auto& archive) { archive(id, finding); }
};

struct Publish {
  using Reply = Done;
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

struct Gap {
  using Reply = Done;
  std::string what;
  bool is_call = false;  // `what` is the name of a call that cuvet does not model
  void serialize(auto& archive) { archive(what, is_call); }
};

struct Finish {
  using Reply = bool;  // whether a finding reached --fail-on
  bool failed = false;
  void serialize(auto& archive) { archive(failed); }
};

struct Demangle {
  using Reply = std::string;
  std::string name;
  void serialize(auto& archive) { archive(name); }
};

struct ReadResultUse {
  using Reply = ResultUse;
  RawStack stack;
  void serialize(auto& archive) { archive(stack); }
};

struct ReadSignature {
  using Reply = Signature;
  std::string kernel;
  RawStack launch;
  void serialize(auto& archive) { archive(kernel, launch); }
};

struct FindGlobal {
  using Reply = std::optional<HostObject>;
  Address address{};
  void serialize(auto& archive) { archive(address); }
};

using Request =
    std::variant<SetFiles, Draft, Publish, AddNote, Gap, Finish, Demangle, ReadResultUse, ReadSignature, FindGlobal>;

}  // namespace message
}  // namespace cuvet
