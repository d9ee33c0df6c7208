// What a stream or a graph's node does.
#pragma once

#include <variant>

#include "dryrun/device/context.hpp"

namespace cuvet::dryrun {

struct KernelLaunch;

struct KernelWork {
  std::shared_ptr<const KernelLaunch> launch;
  std::shared_ptr<const CUdeviceptr> device_node = {};  // of a node that kernels can update
  bool is_cuvets = false;  // it is none of the program's launches, so it is neither counted nor timed
};
struct CopyWork {
  CUDA_MEMCPY3D shape;
  std::shared_ptr<Blob> staged = {};  // holds the source, if that was pageable and the copy had to wait
};
struct HostWork {
  CUDA_HOST_NODE_PARAMS call;
  // cuStreamAddCallback's function, which is also told of a fault.
  CUstreamCallback callback = nullptr;
  CUstream stream = nullptr;
};
struct ChildWork {
  std::shared_ptr<CUgraph_st> graph;
};
struct RecordWork {
  CUevent event;
};
struct WaitWork {
  CUevent event;
};
struct ValueWork {
  std::vector<CUstreamBatchMemOpParams> operations;
};
struct AllocateWork {
  CUDA_MEM_ALLOC_NODE_PARAMS parameters;
  std::shared_ptr<const void> claim;  // the region belongs to a graph for as long as this lives
};
struct FreeWork {
  CUdeviceptr start;
};
// A routine of the stand-in cuBLAS. In a graph it shows as an empty node.
struct LibraryWork {
  std::function<void()> compute;
};

using Work = std::variant<std::monostate, KernelWork, CopyWork, CUDA_MEMSET_NODE_PARAMS, HostWork, ChildWork,
                          RecordWork, WaitWork, ValueWork, AllocateWork, FreeWork, LibraryWork>;

CUgraphNodeType type_of(const Work& work);

// Each checks its parameters as the call would.
CopyWork copy_work(const CUDA_MEMCPY3D& shape);
CUDA_MEMSET_NODE_PARAMS memset_work(const CUDA_MEMSET_NODE_PARAMS& shape);
ValueWork value_work(std::span<const CUstreamBatchMemOpParams> operations);
// Allocates the addresses that the graph will use at every launch.
AllocateWork allocate_work(CUDA_MEM_ALLOC_NODE_PARAMS parameters);

// These move the bytes, without the device's lock.
void perform_copy(const CUDA_MEMCPY3D& shape);
void perform_memset(const CUDA_MEMSET_NODE_PARAMS& shape);
// The addresses of the first bytes that a copy reads and writes.
CUdeviceptr source_of(const CUDA_MEMCPY3D& shape);
CUdeviceptr destination_of(const CUDA_MEMCPY3D& shape);

// Gives work to a stream, or adds it to the graph that the stream is capturing. Null in a capture.
TaskPtr submit(CUstream_st& stream, Work work);

// The memory that graphs allocate on a device.
Heap& graph_heap(CUdevice device);

}  // namespace cuvet::dryrun
