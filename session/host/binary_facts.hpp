// What the program's binaries say of calls and variables. Any thread may ask; the helper is asked once.
#pragma once

#include <mutex>
#include <unordered_map>

#include "session/remote.hpp"

namespace cuvet {

class BinaryFacts {
 public:
  BinaryFacts(Remote& remote, Stacks& stacks) : remote_(remote), stacks_(stacks) {}

  ResultUse result_use(StackId call) {
    return answer(result_uses_, call, [&] { return message::ReadResultUse{stacks_.frames(call)}; });
  }
  // Whether Thrust, CUB or another library that is compiled into the program made the call.
  bool is_in_library(StackId call) {
    return answer(in_library_, call, [&] { return message::IsLibraryCall{stacks_.frames(call)}; });
  }
  // These are as in World.
  Signature layout_of(Address global) {
    return answer(layouts_, global, [&] { return message::ReadLayout{global}; });
  }
  std::string demangle(const std::string& name) {
    return answer(names_, name, [&] { return message::Demangle{name}; });
  }

  // A library was unloaded, so another's variables may come to lie where its own did.
  void forget_layouts() {
    const std::lock_guard lock(mutex_);
    layouts_.clear();
  }

 private:
  template <class Key, class Reply>
  Reply answer(std::unordered_map<Key, Reply>& answers, const Key& key, auto question) {
    if (const std::lock_guard lock(mutex_); answers.contains(key)) return answers.at(key);
    Reply reply = remote_.ask(question());
    const std::lock_guard lock(mutex_);
    return answers[key] = std::move(reply);
  }

  Remote& remote_;
  Stacks& stacks_;
  std::mutex mutex_;
  std::unordered_map<StackId, ResultUse> result_uses_;
  std::unordered_map<StackId, bool> in_library_;
  std::unordered_map<Address, Signature> layouts_;
  std::unordered_map<std::string, std::string> names_;
};

}  // namespace cuvet
