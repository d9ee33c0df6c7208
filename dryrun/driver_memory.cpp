#include <sys/mman.h>

#include <map>

#include "dryrun/memory.hpp"
#include "dryrun/work.hpp"

struct CUmemPoolHandle_st {};

namespace cuvet::dryrun {
namespace {

using Kind = Region::Kind;

constexpr Bytes arena_size = Bytes{1} << 39, alignment = 512, granularity = Bytes{2} << 20, page = 4096;

constexpr Bytes round_up(Bytes size, Bytes unit) { return (size + unit - 1) / unit * unit; }

// First fit, so that a freed address is soon given out again, as the driver does.
class Arena {
 public:
  Arena() {
    void* base = mmap(nullptr, arena_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED) return;
    base_ = raw(address_of(base));
    free_[base_ + granularity] = arena_size - 2 * granularity;
  }

  [[nodiscard]] bool holds(CUdeviceptr address) const { return base_ != 0 && address - base_ < arena_size; }

  CUdeviceptr take(Bytes size, Bytes unit) {
    size = round_up(size, alignment);
    for (const auto& piece : free_) {
      const auto [start, room] = piece;
      const CUdeviceptr at = round_up(start, unit);
      if (at - start + size > room) continue;
      free_.erase(start);
      if (at > start) free_[start] = at - start;
      if (at + size < start + room) free_[at + size] = start + room - at - size;
      return at;
    }
    return 0;
  }

  void give(CUdeviceptr start, Bytes size) {
    auto piece = free_.emplace(start, round_up(size, alignment)).first;
    const auto join = [this](auto first) {
      const auto second = std::next(first);
      if (second == free_.end() || first->first + first->second != second->first) return;
      first->second += second->second;
      free_.erase(second);
    };
    join(piece);
    if (piece != free_.begin()) join(--piece);
  }

 private:
  CUdeviceptr base_ = 0;
  std::map<CUdeviceptr, Bytes> free_;
};

struct Memory {
  Arena arena;
  std::map<CUdeviceptr, Region> regions;
  std::map<CUmemGenericAllocationHandle, std::pair<Bytes, std::shared_ptr<std::uint8_t>>> handles;
  CUmemGenericAllocationHandle next_handle = 1;
  CUmemPoolHandle_st pool;
  Bytes used = 0;
};

Memory& memory() { return immortal<Memory>(); }

// Zeroed, and costing nothing until it is written.
std::shared_ptr<std::uint8_t> storage(Bytes size, bool own_pages) {
  if (!own_pages && size < 16 * page) return {static_cast<std::uint8_t*>(std::calloc(1, size)), std::free};
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (bytes == MAP_FAILED) return nullptr;
  return {static_cast<std::uint8_t*>(bytes), [size](void* start) { munmap(start, size); }};
}

CUresult allocate_into(CUdeviceptr* out, Kind kind, Bytes size, CUcontext owner) {
  if (const CUresult error = need_context()) return error;
  if (out == nullptr || size == 0) return CUDA_ERROR_INVALID_VALUE;
  const Lock lock = lock_device();
  const CUdeviceptr start = allocate(kind, size, owner);
  if (start == 0) return CUDA_ERROR_OUT_OF_MEMORY;
  *out = start;  // last: if `out` is a device address the program crashes here, as it really would
  return CUDA_SUCCESS;
}

template <Kind kind>
CUresult allocate_now(CUdeviceptr* out, Bytes size) {
  if (const CUresult error = forbid_during_capture()) return error;
  return allocate_into(out, kind, size, current_context());
}

CUresult allocate_pitched(CUdeviceptr* out, Bytes* pitch, Bytes width, std::size_t rows) {
  if (const CUresult error = answer(pitch, round_up(width, alignment))) return error;
  return allocate_now<Kind::device>(out, saturating_multiply(*pitch, rows));
}

CUresult allocate_in_order(CUdeviceptr* out, Bytes size) {
  return size == 0 ? answer(out, 0) : allocate_into(out, Kind::device, size, nullptr);
}

template <Kind... kinds>
CUresult free_now(CUdeviceptr start) {
  if (start == 0) return CUDA_SUCCESS;
  drain();
  const Lock lock = lock_device();
  const Region* region = region_at(start);
  if (region == nullptr || region->start != start || ((region->kind != kinds) && ...)) return CUDA_ERROR_INVALID_VALUE;
  release(start);
  return CUDA_SUCCESS;
}

// A graph keeps its addresses for all its launches. Work still queued keeps the bytes that it will touch.
CUresult free_in_order(CUdeviceptr start, CUstream stream) {
  const Lock lock = lock_device();
  const Region* region = region_at(start);
  if (start == 0 || is_capturing(stream)) return CUDA_SUCCESS;
  if (region == nullptr || region->start != start || region->kind != Kind::device) return CUDA_ERROR_INVALID_VALUE;
  release(start);
  return CUDA_SUCCESS;
}

bool overlaps(CUdeviceptr start, Bytes size) {
  const auto next = memory().regions.lower_bound(start);
  return region_at(start) != nullptr || (next != memory().regions.end() && next->first - start < size);
}

CUresult register_host(CUdeviceptr start, Bytes size) {
  if (start == 0 || size == 0) return CUDA_ERROR_INVALID_VALUE;
  const Lock lock = lock_device();
  if (overlaps(start, size)) return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
  memory().regions[start] = {
      Kind::registered, start, size, {reinterpret_cast<std::uint8_t*>(start), [](void*) {}}, current_context()};
  return need_context();
}

CUresult unregister_host(CUdeviceptr start) {
  return start != 0 && free_now<Kind::registered>(start) == CUDA_SUCCESS ? CUDA_SUCCESS
                                                                         : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

CUresult device_pointer(CUdeviceptr* out, CUdeviceptr host) {
  const Lock lock = lock_device();
  const Region* region = region_at(host);
  return region != nullptr && !region->is_on_device() ? answer(out, host) : CUDA_ERROR_INVALID_VALUE;
}

CUresult memory_info(Bytes* free, Bytes* total) {
  const Lock lock = lock_device();
  answer(free, total_memory() - memory().used);
  answer(total, total_memory());
  return need_context();
}

CUresult address_range(CUdeviceptr* start, Bytes* size, CUdeviceptr address) {
  const Lock lock = lock_device();
  const Region* region = region_at(address);
  if (region == nullptr) return CUDA_ERROR_NOT_FOUND;
  answer(start, region->start);
  answer(size, region->size);
  return CUDA_SUCCESS;
}

CUresult pointer_attributes(unsigned count, const CUpointer_attribute* which, void** out, CUdeviceptr address) {
  const Lock lock = lock_device();
  const Region* r = region_at(address);
  const bool on_host = r != nullptr && (r->kind == Kind::pinned || r->kind == Kind::registered);
  for (unsigned i = 0; i < count; ++i) {
    auto* const word = static_cast<std::uint64_t*>(out[i]);
    auto* const number = static_cast<int*>(out[i]);
    switch (which[i]) {
      case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *number = r == nullptr ? 0 : on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        break;
      case CU_POINTER_ATTRIBUTE_IS_MANAGED: *number = r != nullptr && r->kind == Kind::managed ? 1 : 0; break;
      case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *number = r != nullptr ? 0 : CU_DEVICE_INVALID; break;
      case CU_POINTER_ATTRIBUTE_CONTEXT: *word = r != nullptr ? raw(address_of(r->owner)) : 0; break;
      case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: *word = r != nullptr ? address : 0; break;
      case CU_POINTER_ATTRIBUTE_HOST_POINTER: *word = r == nullptr || !r->is_on_device() ? address : 0; break;
      case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *word = r != nullptr ? r->start : 0; break;
      case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *word = r != nullptr ? r->size : 0; break;
      default: return CUDA_ERROR_NOT_SUPPORTED;
    }
  }
  return CUDA_SUCCESS;
}

CUresult pointer_attribute(void* out, CUpointer_attribute which, CUdeviceptr address) {
  const Lock lock = lock_device();
  return region_at(address) != nullptr ? pointer_attributes(1, &which, &out, address) : CUDA_ERROR_INVALID_VALUE;
}

CUresult advise(CUdeviceptr start, Bytes size) {
  const Lock lock = lock_device();
  const Region* region = region_at(start);
  const bool fits = region != nullptr && region->kind == Kind::managed && size <= region->start + region->size - start;
  return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

bool is_granular(Bytes size) { return size != 0 && size % granularity == 0 && size < arena_size; }

CUresult reserve(CUdeviceptr* out, Bytes size, Bytes unit) {
  if (!is_granular(size)) return CUDA_ERROR_INVALID_VALUE;
  const Lock lock = lock_device();
  const CUdeviceptr start = memory().arena.take(size, std::max(unit, granularity));
  return start != 0 ? answer(out, start) : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult unreserve(CUdeviceptr start, Bytes size) {
  const Lock lock = lock_device();
  if (!is_granular(size) || overlaps(start, size)) return CUDA_ERROR_INVALID_VALUE;
  memory().arena.give(start, size);
  return CUDA_SUCCESS;
}

CUresult create(CUmemGenericAllocationHandle* handle, Bytes size) {
  if (!is_granular(size)) return CUDA_ERROR_INVALID_VALUE;
  const Lock lock = lock_device();
  if (size > total_memory() - memory().used) return CUDA_ERROR_OUT_OF_MEMORY;
  memory().handles[memory().next_handle] = {size, storage(size, true)};
  return answer(handle, memory().next_handle++);
}

CUresult map(CUdeviceptr start, Bytes size, Bytes offset, CUmemGenericAllocationHandle handle) {
  const Lock lock = lock_device();
  const auto found = memory().handles.find(handle);
  if (found == memory().handles.end() || offset != 0 || !is_granular(size) || size > found->second.first ||
      overlaps(start, size)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  memory().regions[start] = {Kind::mapped, start, size, found->second.second};
  return CUDA_SUCCESS;
}

CUresult unmap(CUdeviceptr start, Bytes size) {
  const Lock lock = lock_device();
  const auto erased = std::erase_if(
      memory().regions, [=](const auto& r) { return r.second.kind == Kind::mapped && r.first - start < size; });
  return erased > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult forget_handle(CUmemGenericAllocationHandle handle) {
  const Lock lock = lock_device();
  return memory().handles.erase(handle) > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// Every pool is the one pool.
CUresult the_pool(CUmemoryPool* pool) { return answer(pool, &memory().pool); }

}  // namespace

CUdeviceptr allocate(Kind kind, Bytes size, CUcontext owner) {
  Region region{kind, 0, size, nullptr, owner};
  if (size > (region.is_on_device() ? total_memory() - memory().used : arena_size)) return 0;
  region.bytes = storage(size, !region.is_on_device());
  if (region.bytes == nullptr) return 0;
  region.start = region.is_on_device() ? memory().arena.take(size, alignment) : raw(address_of(region.bytes.get()));
  if (region.start == 0) return 0;
  if (region.is_on_device()) memory().used += size;
  return memory().regions.emplace(region.start, region).first->first;
}

const Region* region_at(CUdeviceptr address) {
  auto next = memory().regions.upper_bound(address);
  if (next == memory().regions.begin()) return nullptr;
  --next;
  return address - next->first < next->second.size ? &next->second : nullptr;
}

bool is_device_address(CUdeviceptr address) { return memory().arena.holds(address); }

void release(CUdeviceptr start) {
  const auto node = memory().regions.extract(start);
  if (node.empty() || !node.mapped().is_on_device()) return;
  memory().arena.give(start, node.mapped().size);
  memory().used -= node.mapped().size;
}

void release_memory_of(CUcontext context) {
  for (auto at = memory().regions.begin(); at != memory().regions.end();) {
    if (const Region& region = (at++)->second; region.owner == context) release(region.start);
  }
}

Table driver_memory() {
  return {
      driver("cuMemAlloc_v2", allocate_now<Kind::device>),
      driver("cuMemAllocPitch_v2", allocate_pitched),
      driver("cuMemAllocManaged", allocate_now<Kind::managed>),
      driver("cuMemAllocHost_v2", allocate_now<Kind::pinned>),
      driver("cuMemHostAlloc", allocate_now<Kind::pinned>),
      driver("cuMemAllocAsync", allocate_in_order),
      driver("cuMemAllocFromPoolAsync", allocate_in_order),
      driver("cuMemFree_v2", free_now<Kind::device, Kind::managed>),
      driver("cuMemFreeHost", free_now<Kind::pinned>),
      driver("cuMemFreeAsync", free_in_order),
      driver("cuMemHostRegister_v2", register_host),
      driver("cuMemHostUnregister", unregister_host),
      driver("cuMemHostGetDevicePointer_v2", device_pointer),
      driver("cuMemGetInfo_v2", memory_info),
      driver("cuMemGetAddressRange_v2", address_range),
      driver("cuPointerGetAttributes", pointer_attributes),
      driver("cuPointerGetAttribute", pointer_attribute),
      driver("cuMemAdvise_v2", advise),
      driver("cuMemPrefetchAsync_v2", advise),
      driver("cuStreamAttachMemAsync", accept),
      driver(
          "cuMemGetAllocationGranularity", +[](Bytes* size) { return answer(size, granularity); }),
      driver("cuMemAddressReserve", reserve),
      driver("cuMemAddressFree", unreserve),
      driver("cuMemCreate", create),
      driver("cuMemRelease", forget_handle),
      driver("cuMemMap", map),
      driver("cuMemUnmap", unmap),
      driver("cuMemSetAccess", accept),
      driver("cuMemPoolCreate", the_pool),
      driver("cuDeviceGetDefaultMemPool", the_pool),
      driver("cuDeviceGetMemPool", the_pool),
      driver("cuDeviceSetMemPool", accept),
      driver("cuMemPoolDestroy", accept),
      driver("cuMemPoolSetAttribute", accept),
      driver("cuMemPoolSetAccess", accept),
      driver("cuMemPoolTrimTo", accept),
      driver("cuDeviceGraphMemTrim", accept),
  };
}

}  // namespace cuvet::dryrun
