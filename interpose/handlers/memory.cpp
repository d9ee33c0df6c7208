// Allocations, pools and frees.
#include "interpose/frameworks/frameworks.hpp"
#include "interpose/handlers.hpp"
#include "interpose/handles.hpp"
#include "session/runtime_tap.hpp"

namespace cuvet {
namespace {

using Kind = Allocation::Kind;

// The driver gives device memory as a number, and host memory as a pointer.
Address address_in(const CUdeviceptr* result) { return Address{*result}; }
Address address_in(void* const* result) { return address_of(*result); }

Allocation allocation_by(Intercepted& hook, Kind kind, Address start, Bytes size) {
  // A mapping belongs to the device, and outlives a context.
  return {kind, start, size, hook.call().stack, kind != Kind::mapped ? driver().current_context() : Handle::none};
}

// The program gets what it would have got without padding, delayed frees and shadows.
int forward_allocation(Intercepted& hook, Bytes size) {
  if (hook.forward() == CUDA_ERROR_OUT_OF_MEMORY && hook.session().release_all_memory()) hook.restore_arguments(true);
  if (hook.forward() == CUDA_ERROR_OUT_OF_MEMORY) hook.session().allocation_refused(hook.call(), size, false);
  return hook.forward();
}

// For device memory that has no address of its own.
void allocate_physical(Intercepted& hook, Unused, std::size_t size) { forward_allocation(hook, size); }
void allocate_array(Intercepted& hook) { forward_allocation(hook, 0); }

template <Kind kind>
void adopt(Intercepted& hook, Address start, std::size_t size) {
  if (forward_blocking(hook) == CUDA_SUCCESS) hook.session().allocated(allocation_by(hook, kind, start, size));
}

template <Kind kind, class Pointer>
void allocate(Intercepted& hook, const Pointer* start, std::size_t size) {
  if (forward_blocking(hook) == CUDA_SUCCESS) adopt<kind>(hook, address_in(start), size);
  if (hook.forward() == CUDA_ERROR_OUT_OF_MEMORY)
    hook.session().allocation_refused(hook.call(), size, kind == Kind::pinned);
}

void allocate_device(Intercepted& hook, const CUdeviceptr* start, Changeable<std::size_t> size) {
  Session& session = hook.session();
  const Bytes asked = size.get();
  size.set(session.padded_size(asked));
  if (forward_allocation(hook, asked) != CUDA_SUCCESS) return;
  const Allocation buffer = allocation_by(hook, Kind::device, address_in(start), asked);
  if (size.get() != asked) session.guard(buffer);
  session.allocated(buffer);
  watch_pools(hook, buffer.start, asked);
}

void map(Intercepted& hook, Address start, std::size_t size) {
  adopt<Kind::mapped>(hook, start, size);
  if (hook.forward() == CUDA_SUCCESS) watch_pools(hook, start, size);
}

void allocate_pitched(Intercepted& hook, const CUdeviceptr* start, const std::size_t* pitch, std::size_t width,
                      std::size_t rows) {
  if (forward_allocation(hook, saturating_multiply(width, rows)) == CUDA_SUCCESS)
    adopt<Kind::device>(hook, address_in(start), *pitch * rows);
}

// A pool outlives a context, so its allocations have no owner.
void allocate_from_pool(Intercepted& hook, const CUdeviceptr* start, std::size_t size, CUmemoryPool pool) {
  if (forward_allocation(hook, size) != CUDA_SUCCESS) return;
  const Kind kind =
      hook.session().is_capturing(hook.stream()) ? Kind::graph : handles().pool_kinds.find(pool).value_or(Kind::pool);
  Allocation buffer{kind, address_in(start), size, hook.call().stack};
  buffer.pooled = kind == Kind::pinned || kind == Kind::managed;
  hook.session().allocated(buffer);
  hook.session().tell(event::AllocatedInOrder{hook.call(), buffer.start, hook.stream()});
}

void allocate_in_order(Intercepted& hook, const CUdeviceptr* start, std::size_t size) {
  allocate_from_pool(hook, start, size, nullptr);
}

// The host can write the memory of a pool that is managed or lies on the host.
void find_pool(Intercepted& hook, const CUmemoryPool* pool, const CUmemLocation* location, CUmemAllocationType type) {
  if (hook.forward() != CUDA_SUCCESS) return;
  const bool is_on_host = location != nullptr && location->type != CU_MEM_LOCATION_TYPE_DEVICE;
  handles().pool_kinds.set(*pool, type == CU_MEM_ALLOCATION_TYPE_MANAGED ? Kind::managed
                                  : is_on_host                           ? Kind::pinned
                                                                         : Kind::pool);
}

void create_pool(Intercepted& hook, const CUmemoryPool* pool, const CUmemPoolProps* properties) {
  if (properties != nullptr) find_pool(hook, pool, &properties->location, properties->allocType);
}

void destroy_pool(Intercepted& /*hook*/, CUmemoryPool pool) { handles().pool_kinds.erase(pool); }

void import_shared(Intercepted& hook, const CUdeviceptr* start) {
  if (hook.forward() != CUDA_SUCCESS) return;
  if (const auto found = driver().pointer_attributes(address_in(start)))
    adopt<Kind::imported>(hook, found->start, found->size);
}

template <Kind kind>
void find_variable(Intercepted& hook, const CUdeviceptr* start, const std::size_t* size, Handle module,
                   const char* name) {
  if (hook.forward() != CUDA_SUCCESS || start == nullptr) return;
  const Address address = address_in(start);
  const std::optional<Allocation> found = driver().pointer_attributes(address);
  // A managed variable has one copy for all contexts.
  const bool is_managed = kind == Kind::managed || (found && found->kind == Kind::managed);
  hook.session().variable_found({is_managed ? Kind::managed : kind, address,
                                 size != nullptr ? *size : found.value_or(Allocation()).size, StackId::none, module,
                                 name, is_managed ? Handle::none : driver().current_context()});
  runtime_tap::symbol_resolved(hook.session(), address);
}

template <bool waits_for_device>
void release(Intercepted& hook, Address start) {
  Session& session = hook.session();
  const Call call = hook.call();
  const Session::Blocking blocking(session, call);
  if (const std::optional<int> result = session.free_guarded(call, start, waits_for_device)) hook.answer(*result);
  session.tell(event::Freeing{call, start, hook.takes_stream() ? std::optional(hook.stream()) : std::nullopt});
  if (hook.forward() != CUDA_SUCCESS) session.tell(event::FreeRefused{call, start, hook.forward()});
}

void release_in_order(Intercepted& hook, Address start) {
  if (!hook.session().is_capturing(hook.stream())) release<false>(hook, start);
}

void unmap(Intercepted& hook, Address start, std::size_t size) { hook.session().tell(event::Unmapped{start, size}); }

// Another process or a network card may write this memory from now on.
void expose(Intercepted& hook, Unused, Address address) { hook.session().tell(event::Exposed{address}); }
void expose_by_attribute(Intercepted& hook, Unused, Unused, Address address) { expose(hook, {}, address); }

// Forwards a query about an address, and returns by how much it overstates the allocation's size. An address that
// exists only because of cuvet is swapped for one that does not.
Bytes forward_query(Intercepted& hook, Changeable<CUdeviceptr> address) {
  constexpr CUdeviceptr nowhere = 1;
  if (hook.session().hides(Address{address.get()})) address.set(nowhere);
  return hook.forward() == CUDA_SUCCESS ? hook.session().padding_at(Address{address.get()}) : 0;
}

void query_range(Intercepted& hook, Unused, std::size_t* size, Changeable<CUdeviceptr> address) {
  if (const Bytes padding = forward_query(hook, address); padding != 0 && size != nullptr) *size -= padding;
}

void query_attributes(Intercepted& hook, unsigned count, const CUpointer_attribute* which, void* const* values,
                      Changeable<CUdeviceptr> address) {
  const Bytes padding = forward_query(hook, address);
  for (unsigned i = 0; padding != 0 && i < count; ++i) {
    if (which[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE) *static_cast<std::size_t*>(values[i]) -= padding;
  }
}

void query_attribute(Intercepted& hook, void* value, CUpointer_attribute which, Changeable<CUdeviceptr> address) {
  query_attributes(hook, 1, &which, &value, address);
}

// Freed memory must count as free, and be there for an allocation of another kind.
void query_free_memory(Intercepted& hook) { hook.session().release_delayed_frees(); }

constexpr HandlerRow memory_rows[] = {
    row<PFN_cuMemAlloc_v3020, allocate_device>("cuMemAlloc_v2"),
    row<PFN_cuMemAllocPitch_v3020, allocate_pitched>("cuMemAllocPitch_v2"),
    row<PFN_cuMemAllocManaged_v6000, allocate<Kind::managed, CUdeviceptr>>("cuMemAllocManaged"),
    row<PFN_cuMemAllocHost_v3020, allocate<Kind::pinned, void*>>("cuMemAllocHost_v2"),
    row<PFN_cuMemHostAlloc_v2020, allocate<Kind::pinned, void*>>("cuMemHostAlloc"),
    row<PFN_cuMemAllocAsync_v11020, allocate_in_order>("cuMemAllocAsync"),
    row<PFN_cuMemAllocFromPoolAsync_v11020, allocate_from_pool>("cuMemAllocFromPoolAsync"),
    row<PFN_cuMemCreate_v10020, allocate_physical>("cuMemCreate"),
    row<PFN_cuArrayCreate_v3020, allocate_array>("cuArrayCreate_v2"),
    row<PFN_cuArray3DCreate_v3020, allocate_array>("cuArray3DCreate_v2"),
    row<PFN_cuMemPoolCreate_v11020, create_pool>("cuMemPoolCreate"),
    row<PFN_cuMemGetDefaultMemPool_v13000, find_pool>("cuMemGetDefaultMemPool"),
    row<PFN_cuMemGetMemPool_v13000, find_pool>("cuMemGetMemPool"),
    row<PFN_cuMemPoolDestroy_v11020, destroy_pool>("cuMemPoolDestroy"),
    row<PFN_cuMemHostRegister_v6050, adopt<Kind::registered>>("cuMemHostRegister"),
    row<PFN_cuMemHostRegister_v6050, adopt<Kind::registered>>("cuMemHostRegister_v2"),
    row<PFN_cuMemMap_v10020, map>("cuMemMap"),
    row<PFN_cuIpcOpenMemHandle_v11000, import_shared>("cuIpcOpenMemHandle"),
    row<PFN_cuIpcOpenMemHandle_v11000, import_shared>("cuIpcOpenMemHandle_v2"),
    row<PFN_cuMemPoolImportPointer_v11020, import_shared>("cuMemPoolImportPointer"),
    row<PFN_cuExternalMemoryGetMappedBuffer_v10000, import_shared>("cuExternalMemoryGetMappedBuffer"),
    row<PFN_cuModuleGetGlobal_v3020, find_variable<Kind::symbol>>("cuModuleGetGlobal_v2"),
    row<PFN_cuLibraryGetGlobal_v12000, find_variable<Kind::symbol>>("cuLibraryGetGlobal"),
    row<PFN_cuLibraryGetManaged_v12000, find_variable<Kind::managed>>("cuLibraryGetManaged"),
    row<PFN_cuMemFree_v3020, release<true>>("cuMemFree_v2"),
    row<PFN_cuMemFreeHost_v2000, release<false>>("cuMemFreeHost"),
    row<PFN_cuMemHostUnregister_v4000, release<false>>("cuMemHostUnregister"),
    row<PFN_cuIpcCloseMemHandle_v4010, release<false>>("cuIpcCloseMemHandle"),
    row<PFN_cuMemFreeAsync_v11020, release_in_order>("cuMemFreeAsync"),
    row<PFN_cuMemUnmap_v10020, unmap>("cuMemUnmap"),
    row<PFN_cuIpcGetMemHandle_v4010, expose>("cuIpcGetMemHandle"),
    row<PFN_cuMemPoolExportPointer_v11020, expose>("cuMemPoolExportPointer"),
    row<PFN_cuMemGetHandleForAddressRange_v11070, expose>("cuMemGetHandleForAddressRange"),
    row<PFN_cuPointerSetAttribute_v6000, expose_by_attribute>("cuPointerSetAttribute"),
    row<PFN_cuMemGetAddressRange_v3020, query_range>("cuMemGetAddressRange_v2"),
    row<PFN_cuPointerGetAttribute_v4000, query_attribute>("cuPointerGetAttribute"),
    row<PFN_cuPointerGetAttributes_v7000, query_attributes>("cuPointerGetAttributes"),
    row<PFN_cuMemGetInfo_v3020, query_free_memory>("cuMemGetInfo_v2"),
};

}  // namespace

std::span<const HandlerRow> memory_handlers() { return memory_rows; }

}  // namespace cuvet
