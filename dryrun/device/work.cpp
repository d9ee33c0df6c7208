#include "dryrun/device/work.hpp"

#include <atomic>
#include <unordered_map>

#include "dryrun/device/capture.hpp"
#include "dryrun/device/execution.hpp"

namespace cuvet::dryrun {
namespace {

using Runs = Task::Runs;

bool is_wide(CUstreamBatchMemOpType type) {
  return type == CU_STREAM_MEM_OP_WAIT_VALUE_64 || type == CU_STREAM_MEM_OP_WRITE_VALUE_64;
}
bool is_wait(const CUstreamBatchMemOpParams& p) {
  return p.operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 || p.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
}
bool is_write(const CUstreamBatchMemOpParams& p) {
  return p.operation == CU_STREAM_MEM_OP_WRITE_VALUE_32 || p.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
}

template <class Word>
std::atomic_ref<Word> word_at(CUdeviceptr address) {
  return std::atomic_ref(*reinterpret_cast<Word*>(bytes_at(address)));
}

template <class Word>
bool has_come(CUdeviceptr address, Word value, unsigned flags) {
  const Word now = word_at<Word>(address);
  switch (flags & 3) {
    case CU_STREAM_WAIT_VALUE_GEQ: return static_cast<std::make_signed_t<Word>>(now - value) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ: return now == value;
    case CU_STREAM_WAIT_VALUE_AND: return (now & value) != 0;
    default: return static_cast<Word>(~(now | value)) != 0;
  }
}

void perform_value_operation(const CUstreamBatchMemOpParams& p, Task& task) {
  if (p.operation == CU_STREAM_MEM_OP_WRITE_VALUE_32) word_at<cuuint32_t>(p.writeValue.address) = p.writeValue.value;
  if (p.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64) word_at<cuuint64_t>(p.writeValue.address) = p.writeValue.value64;
  const auto& w = p.waitValue;
  while (is_wait(p) &&
         !(is_wide(p.operation) ? has_come(w.address, w.value64, w.flags) : has_come(w.address, w.value, w.flags))) {
    // The value may be one that a skipped kernel would have written.
    if (has_skipped_a_launch() || task.context->fault != CUDA_SUCCESS) return;
    step_aside(task);
    const Unlocked unlocked;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

void call_host(const HostWork& host, Task& task) {
  task.context->flush_printed();
  step_aside(task);
  const CUresult status = task.context->fault;
  const Unlocked unlocked;
  host.callback != nullptr ? host.callback(host.stream, status, host.call.userData) : host.call.fn(host.call.userData);
}

void mark_allocated(CUdeviceptr start, bool is_allocated) {
  Region* region = region_at(start);
  if (region == nullptr || region->start != start) return;
  region->is_allocated = is_allocated;
  if (!is_allocated && !region->belongs_to_graph) release(start);
}

// Turns work into tasks, and gives the one that finishes last.
struct Planner {
  CUcontext context;
  const Tasks& after;

  TaskPtr operator()(std::monostate) const { return join(context, after); }

  TaskPtr operator()(const KernelWork& kernel) const { return schedule(kernel_task(context, kernel), after); }

  TaskPtr operator()(const CopyWork& copy) const {
    return schedule({context, Runs::on_caller, [copy](Task&) { perform_copy(copy.shape); }}, after);
  }

  TaskPtr operator()(const CUDA_MEMSET_NODE_PARAMS& shape) const {
    return schedule({context, Runs::on_caller, [shape](Task&) { perform_memset(shape); }}, after);
  }

  TaskPtr operator()(const LibraryWork& routine) const {
    return schedule({context, Runs::on_worker, [routine](Task&) { routine.compute(); }}, after);
  }

  TaskPtr operator()(const HostWork& host) const {
    return schedule({context, Runs::on_worker, [host](Task& task) { call_host(host, task); }, host.callback != nullptr},
                    after);
  }

  TaskPtr operator()(const ValueWork& values) const {
    const auto action = [values](Task& task) {
      for (const CUstreamBatchMemOpParams& operation : values.operations) perform_value_operation(operation, task);
    };
    return schedule(
        {context, std::ranges::any_of(values.operations, is_wait) ? Runs::on_worker : Runs::at_once, action}, after);
  }

  TaskPtr operator()(const RecordWork& record) const {
    TaskPtr task = join(context, after);
    if (CUevent_st::exists(record.event)) {
      record.event->recorded = task;
      record.event->capture.reset();
    }
    return task;
  }

  TaskPtr operator()(const WaitWork& wait) const {
    Tasks all = after;
    if (CUevent_st::exists(wait.event)) all.push_back(wait.event->recorded);
    return join(context, all);
  }

  // Calls see an allocation and a free in the order in which they were given, whenever the stream gets to them.
  TaskPtr operator()(const AllocateWork& allocation) const {
    mark_allocated(allocation.parameters.dptr, true);
    return join(context, after);
  }

  TaskPtr operator()(const FreeWork& free) const {
    const Region* region = region_at(free.start);
    auto addresses = region != nullptr ? region->addresses : nullptr;
    mark_allocated(free.start, false);
    // The task keeps the addresses from reuse until the stream gets to it.
    return schedule({context, Runs::at_once, [addresses](Task&) {}}, after);
  }

  TaskPtr operator()(const ChildWork& child) const {
    // The graph's work starts only when all of it is planned: a copy that ran at once would let go of the lock, and
    // another thread could then change the graph.
    const TaskPtr start = schedule({context, Runs::on_worker}, after);
    std::unordered_map<CUgraphNode, TaskPtr> tasks;
    Tasks all = {start};
    for (CUgraphNode node : child.graph->in_order()) {
      Tasks before = {start};
      for (CUgraphNode dependency : node->dependencies) before.push_back(tasks.at(dependency));
      const Planner planner{node->context != nullptr ? node->context : context, before};
      all.push_back(tasks[node] = node->enabled ? std::visit(planner, node->work) : join(context, before));
    }
    return join(context, all);
  }
};

}  // namespace

CUgraphNodeType type_of(const Work& work) {
  constexpr CUgraphNodeType types[] = {
      CU_GRAPH_NODE_TYPE_EMPTY,        CU_GRAPH_NODE_TYPE_KERNEL,     CU_GRAPH_NODE_TYPE_MEMCPY,
      CU_GRAPH_NODE_TYPE_MEMSET,       CU_GRAPH_NODE_TYPE_HOST,       CU_GRAPH_NODE_TYPE_GRAPH,
      CU_GRAPH_NODE_TYPE_EVENT_RECORD, CU_GRAPH_NODE_TYPE_WAIT_EVENT, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
      CU_GRAPH_NODE_TYPE_MEM_ALLOC,    CU_GRAPH_NODE_TYPE_MEM_FREE,   CU_GRAPH_NODE_TYPE_EMPTY};
  static_assert(std::size(types) == std::variant_size_v<Work>);
  return types[work.index()];
}

ValueWork value_work(std::span<const CUstreamBatchMemOpParams> operations) {
  for (const CUstreamBatchMemOpParams& p : operations) {
    if (!is_wait(p) && !is_write(p)) continue;
    const CUdeviceptr address = is_wait(p) ? p.waitValue.address : p.writeValue.address;
    require(region_at(address) != nullptr && address % (is_wide(p.operation) ? 8 : 4) == 0);
  }
  return {{operations.begin(), operations.end()}};
}

Heap& graph_heap(CUdevice device) {
  model_of(device);
  std::shared_ptr<Heap>& heap = immortal<std::map<CUdevice, std::shared_ptr<Heap>>>()[device];
  if (heap == nullptr) {
    heap = std::make_shared<Heap>(Placement{device});
    heap->placement->grant({{CU_MEM_LOCATION_TYPE_DEVICE, device}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE});
  }
  return *heap;
}

AllocateWork allocate_work(CUDA_MEM_ALLOC_NODE_PARAMS parameters) {
  require(parameters.bytesize != 0 && parameters.poolProps.location.type == CU_MEM_LOCATION_TYPE_DEVICE);
  Heap& heap = graph_heap(parameters.poolProps.location.id);
  for (const CUmemAccessDesc& peer : std::span(parameters.accessDescs, parameters.accessDescCount)) {
    heap.placement->grant(peer);
  }
  parameters.accessDescs = nullptr;
  parameters.accessDescCount = 0;
  Region& region = allocate(heap, Region::Kind::device, parameters.bytesize, nullptr);
  region.belongs_to_graph = true;
  region.is_allocated = false;
  parameters.dptr = region.start;
  return {parameters, {&region, [](Region* claimed) {
                         claimed->belongs_to_graph = false;
                         if (!claimed->is_allocated) release(claimed->start);
                       }}};
}

TaskPtr submit(CUstream_st& stream, Work work) {
  if (is_capturing(stream)) {
    capture(stream, std::move(work));
    return nullptr;
  }
  // The stream's order is fixed before the work may run, because a copy that runs at once lets go of the lock.
  CUcontext context = stream.context;
  const Tasks after = stream.dependencies();
  auto end = std::make_shared<Task>(Task{.context = context, .unfinished_dependencies = 1});
  stream.append(end);
  precede(std::visit(Planner{context, after}, work), end);
  settle(end);
  return end;
}

}  // namespace cuvet::dryrun
