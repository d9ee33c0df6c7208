#include "dryrun/device/capture.hpp"
#include "dryrun/table.hpp"

namespace cuvet::dryrun::driver_contexts {
namespace {

CUctx_st& named(CUcontext handle) {
  require_initialised();
  require(!CUctx_st::of(handle, CUDA_ERROR_INVALID_CONTEXT).is_destroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return *handle;
}

CUctx_st& named_or_current(CUcontext handle) { return handle != nullptr ? named(handle) : any_current_context(); }

void push(CUcontext handle) { push_context(&named(handle)); }

void pop(CUcontext* out) {
  require(current_context() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  answer_if_asked(out, pop_context());
}

void set_current(CUcontext handle) {
  if (handle != nullptr) named(handle);
  pop_context();
  if (handle != nullptr) push_context(handle);
}

void get_current(CUcontext* out) {
  require_initialised();
  answer(out, current_context());
}

void create(CUcontext* out, unsigned flags, CUdevice device) {
  model_of(device);
  given(out);
  push_context(*out = new CUctx_st(device, flags, false));
}

void create_v3(CUcontext* out, void*, int, unsigned flags, CUdevice device) { create(out, flags, device); }
void create_v4(CUcontext* out, void*, unsigned flags, CUdevice device) { create(out, flags, device); }

void destroy(CUcontext handle) {
  require(!named(handle).is_primary, CUDA_ERROR_INVALID_CONTEXT);
  handle->reset();
  handle->is_destroyed = true;
  if (current_context() == handle) pop_context();
}

void retain_primary(CUcontext* out, CUdevice device) {
  answer(out, &primary_context(device));
  ++(*out)->references;
}

void release_primary(CUdevice device) {
  CUctx_st& primary = primary_context(device);
  if (primary.references > 0 && --primary.references == 0) primary.reset();
}

void reset_primary(CUdevice device) {
  primary_context(device).references = 0;
  primary_context(device).reset();
}

void primary_state(CUdevice device, unsigned* flags, int* active) {
  answer(flags, primary_context(device).flags);
  answer(active, primary_context(device).references > 0);
}

void set_primary_flags(CUdevice device, unsigned flags) { primary_context(device).flags = flags; }

void device_of(CUdevice* out, CUcontext handle) { answer(out, named_or_current(handle).device); }
void current_device(CUdevice* out) { device_of(out, nullptr); }
void id_of(CUcontext handle, unsigned long long* out) { answer(out, named_or_current(handle).id); }
void get_flags(unsigned* flags) { answer(flags, any_current_context().flags); }
void set_flags(unsigned flags) { any_current_context().flags = flags; }

void api_version(CUcontext handle, unsigned* version) {
  named_or_current(handle);
  answer(version, 3020);
}

void set_limit(CUlimit limit, std::size_t value) {
  // The heap's size is fixed once a kernel has used it.
  require(limit < CU_LIMIT_MAX && (limit != CU_LIMIT_MALLOC_HEAP_SIZE || !context().kernel_heap));
  require(limit != CU_LIMIT_STACK_SIZE || value <= std::size_t{512} * 1024);
  context().limits[limit] = value;
}

void get_limit(std::size_t* value, CUlimit limit) {
  require(limit < CU_LIMIT_MAX);
  answer(value, context().limits[limit]);
}

void priority_range(int* least, int* greatest) {
  context();
  answer_if_asked(least, 0);
  answer_if_asked(greatest, -5);
}

void default_configuration(int* out) { answer(out, 0); }

void synchronise(CUcontext handle) {
  CUctx_st& waited_for = named_or_current(handle).usable();
  forbid_during_capture();
  waited_for.wait(waited_for.all_work());
}

void synchronise_current() { synchronise(nullptr); }

void record_event(CUcontext handle, CUevent event) {
  require(CUevent_st::of(event).context == &named_or_current(handle).usable(), CUDA_ERROR_INVALID_HANDLE);
  event->capture.reset();
  event->recorded = event->context->all_work();
}

void wait_for_event(CUcontext handle, CUevent event) {
  CUctx_st& waiting = named_or_current(handle).usable();
  require(CUevent_st::of(event).capture.expired(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  waiting.barrier = join(&waiting, {waiting.barrier, event->recorded});
}

void enable_peer(CUcontext peer, unsigned flags) {
  require(flags == 0);
  require(named(peer).device != context().device, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  require(context().peers.insert(peer).second, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
}

void disable_peer(CUcontext peer) {
  require(context().peers.erase(&named(peer)) != 0, CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
}

}  // namespace

Table table() {
  return {
      driver<retain_primary>("cuDevicePrimaryCtxRetain"),
      driver<release_primary>("cuDevicePrimaryCtxRelease_v2"),
      driver<reset_primary>("cuDevicePrimaryCtxReset_v2"),
      driver<primary_state>("cuDevicePrimaryCtxGetState"),
      driver<set_primary_flags>("cuDevicePrimaryCtxSetFlags_v2"),
      driver<create>("cuCtxCreate_v2"),
      driver<create_v3>("cuCtxCreate_v3"),
      driver<create_v4>("cuCtxCreate_v4"),
      driver<destroy>("cuCtxDestroy_v2"),
      driver<push>("cuCtxPushCurrent_v2"),
      driver<pop>("cuCtxPopCurrent_v2"),
      driver<set_current>("cuCtxSetCurrent"),
      driver<get_current>("cuCtxGetCurrent"),
      driver<current_device>("cuCtxGetDevice"),
      driver<device_of>("cuCtxGetDevice_v2"),
      driver<id_of>("cuCtxGetId"),
      driver<api_version>("cuCtxGetApiVersion"),
      driver<get_flags>("cuCtxGetFlags"),
      driver<set_flags>("cuCtxSetFlags"),
      driver<set_limit>("cuCtxSetLimit"),
      driver<get_limit>("cuCtxGetLimit"),
      driver<priority_range>("cuCtxGetStreamPriorityRange"),
      driver<accept>("cuCtxSetCacheConfig"),
      driver<default_configuration>("cuCtxGetCacheConfig"),
      driver<accept>("cuCtxSetSharedMemConfig"),
      driver<default_configuration>("cuCtxGetSharedMemConfig"),
      driver<accept>("cuCtxResetPersistingL2Cache"),
      driver<synchronise_current>("cuCtxSynchronize"),
      driver<synchronise>("cuCtxSynchronize_v2"),
      driver<record_event>("cuCtxRecordEvent"),
      driver<wait_for_event>("cuCtxWaitEvent"),
      driver<enable_peer>("cuCtxEnablePeerAccess"),
      driver<disable_peer>("cuCtxDisablePeerAccess"),
  };
}

}  // namespace cuvet::dryrun::driver_contexts
