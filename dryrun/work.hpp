// Work given to streams and graphs.
//
// Work is done at once. Only a host function may take time or wait for the program, so it goes to a worker thread,
// and all later work of every stream queues behind it: one order that respects every dependency.
#pragma once

#include <functional>
#include <list>
#include <memory>

#include "dryrun/device.hpp"

struct CUgraphNode_st {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  std::function<void()> action = {};

  // A kernel's node owns its arguments.
  struct Arguments {
    cuvet::Blob bytes;
    std::vector<void*> pointers;
  };
  CUDA_KERNEL_NODE_PARAMS kernel = {};
  std::shared_ptr<Arguments> arguments = {};
  std::shared_ptr<CUgraph_st> child = {};

  bool enabled = true;
  const CUgraphNode_st* original = nullptr;  // for a node of an executable
};

// Nodes run in the order they were added, in which a node's dependencies come before it.
struct CUgraph_st {
  std::list<CUgraphNode_st> nodes;
};

namespace cuvet::dryrun {

using Work = CUgraphNode_st;

// Does the work, or adds it to the graph that the stream is capturing.
CUresult submit(CUstream stream, Work work);
// Waits for all queued work. Call it without the device's lock.
void drain();

bool is_capturing(CUstream stream);
// A call that a capture in global mode does not allow fails, and ruins the capture.
CUresult forbid_during_capture();

CUgraph new_graph();

// Each checks its parameters as the call would.
CUresult kernel_work(const CUDA_KERNEL_NODE_PARAMS& parameters, Work& work);
CUresult copy_work(const CUDA_MEMCPY3D& shape, Work& work);
CUresult memset_work(const CUDA_MEMSET_NODE_PARAMS& shape, Work& work);

}  // namespace cuvet::dryrun
