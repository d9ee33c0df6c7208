// One launch on its way through cuvet: before, forward, after.
#pragma once

#include <cuda.h>

#include "model/events.hpp"
#include "model/instrumented_abi.hpp"
#include "session/call_memory.hpp"

namespace cuvet {

class QueueMemory;

// What tells the driver which kernel to run, and with what.
struct KernelCall {
  CUfunction function = nullptr;  // or a CUkernel
  void** parameters = nullptr;
  void** extra = nullptr;
};

// A launch of any kind, captured or not, or a kernel node that is being added to a graph or changed.
struct LaunchCall {
  LaunchCall(const Launch& described, const KernelCall& call) : launch(described), given(call) {}

  // The handler fills these, but for the launch's kernel and arguments. A node's stream is its context's legacy one.
  Launch launch;
  KernelCall given;
  bool device_updatable = false;    // as far as this call tells; a node may be made so later
  bool context_is_guessed = false;  // a node names only a function, so the current context is taken for its own
  std::shared_ptr<QueueMemory> graph_memory = {};  // for a node of an executable graph

  // Session::before fills these.
  std::shared_ptr<const Kernel> kernel = {};  // null if the driver cannot describe it
  bool has_arguments = false;                 // they could be read

  // An instrumented kernel to run in place of the given one.
  struct Replacement {
    CUfunction function = nullptr;
    abi::Ticket ticket = 0;
    bool marks_writes = false;    // as in Launch
    void** parameters = nullptr;  // the launch's own, and one more
  };
  std::optional<Replacement> replacement = {};

  CallMemory memory;  // for the arguments of both
};

}  // namespace cuvet
