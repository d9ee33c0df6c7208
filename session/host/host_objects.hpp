// Finds the heap block, global or stack variable that holds a host address.
#pragma once

#include <map>
#include <mutex>

#include "session/host/spare_stack.hpp"
#include "session/remote.hpp"

namespace cuvet {

// It has a lock of its own, which it does not hold while the helper works.
class HostObjects {
 public:
  HostObjects(Remote& remote, Stacks& stacks) : remote_(remote), stacks_(stacks) {}

  // As World::host_object.
  std::optional<HostObject> find(Address address, StackId running, bool confirm);
  // These ask the helper what `find` will need without `confirm`: for one address, and for any of this thread's locals.
  void prepare(Address address, StackId running) { find(address, running, false); }
  void prepare_locals(StackId running) { local_at(outermost_hook_frame(), running, false); }

  // Null unless the address lies in a heap block, or in a frame of this thread.
  std::shared_ptr<HostWatch> watch(Address address, StackId running);
  [[nodiscard]] bool has_watched_locals() const { return has_watched_locals_; }

 private:
  std::optional<HostObject> global_at(Address address, bool confirm);
  std::optional<HostObject> local_at(Address address, StackId running, bool confirm);

  Remote& remote_;
  Stacks& stacks_;
  std::atomic<bool> has_watched_locals_ = false;
  std::mutex mutex_;
  std::map<Address, HostObject> globals_;  // by start; an empty one marks an address with no symbol
  // A stack has the same shape each time, on any thread, unless it holds an alloca. Starts are counted from the
  // outermost hook's frame.
  std::unordered_map<StackId, std::vector<HostObject>> locals_;
};

}  // namespace cuvet
