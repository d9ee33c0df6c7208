#include "dryrun/runtime.hpp"

namespace cuvet::dryrun {
namespace {

// An empty allocation is a null pointer, and no error.
int allocate(CUdeviceptr* out, Bytes size) { return size == 0 ? answer(out, 0) : cuMemAlloc(out, size); }
int allocate_managed(CUdeviceptr* out, Bytes size, unsigned flags) {
  return size == 0 ? answer(out, 0) : cuMemAllocManaged(out, size, flags);
}
int allocate_pinned(void** out, Bytes size) { return size == 0 ? answer(out, nullptr) : cuMemHostAlloc(out, size, 0); }

int allocate_pitched(CUdeviceptr* out, Bytes* pitch, Bytes width, std::size_t rows) {
  return width == 0 || rows == 0 ? answer(out, 0) : cuMemAllocPitch(out, pitch, width, rows, 4);
}

int allocate_volume(cudaPitchedPtr* out, cudaExtent extent) {
  if (out == nullptr) return cudaErrorInvalidValue;
  *out = {nullptr, 0, extent.width, extent.height};
  return allocate_pitched(reinterpret_cast<CUdeviceptr*>(&out->ptr), &out->pitch, extent.width,
                          extent.height * extent.depth);
}

int pointer_attributes(cudaPointerAttributes* out, CUdeviceptr address) {
  if (out == nullptr) return cudaErrorInvalidValue;
  *out = {};
  int managed = 0;
  CUpointer_attribute which[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                 CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_HOST_POINTER,
                                 CU_POINTER_ATTRIBUTE_IS_MANAGED};
  void* answers[] = {&out->type, &out->device, &out->devicePointer, &out->hostPointer, &managed};
  const CUresult result = cuPointerGetAttributes(std::size(which), which, answers, address);
  if (managed != 0) out->type = cudaMemoryTypeManaged;
  return result;
}

// In what follows `Stream` is CUstream for an asynchronous form, and nothing for a blocking one.
template <class... Stream>
int volume(const cudaMemcpy3DParms* given, Stream... stream) {
  CUDA_MEMCPY3D shape;
  if (given == nullptr) return cudaErrorInvalidValue;
  if (!to_driver_copy(*given, shape)) return cudaErrorInvalidMemcpyDirection;
  if (given->extent.height > 1 && given->extent.width > std::min(shape.srcPitch, shape.dstPitch))
    return cudaErrorInvalidPitchValue;
  if constexpr (sizeof...(stream) == 0) {
    return cuMemcpy3D(&shape);
  } else {
    return cuMemcpy3DAsync(&shape, stream...);
  }
}

template <class... Stream>
int plane(void* to, Bytes to_pitch, const void* from, Bytes from_pitch, Bytes width, std::size_t rows,
          cudaMemcpyKind kind, Stream... stream) {
  cudaMemcpy3DParms given = linear_copy(to, from, width, kind);
  given.dstPtr.pitch = to_pitch;
  given.srcPtr.pitch = from_pitch;
  given.extent.height = rows;
  return volume(&given, stream...);
}

template <class... Stream>
int linear(void* to, const void* from, Bytes size, cudaMemcpyKind kind, Stream... stream) {
  return plane(to, size, from, size, size, 1, kind, stream...);
}

template <class... Stream>
int peer(void* to, int to_device, const void* from, int from_device, Bytes size, Stream... stream) {
  return (to_device | from_device) == 0 ? linear(to, from, size, cudaMemcpyDeviceToDevice, stream...)
                                        : cudaErrorInvalidDevice;
}

int symbol_slice(const void* symbol, Bytes size, Bytes offset, void*& address) {
  CUdeviceptr start = 0;
  Bytes room = 0;
  if (const int error = find_symbol(symbol, start, room)) return error;
  address = reinterpret_cast<void*>(start + offset);
  return saturating_add(offset, size) <= room ? cudaSuccess : cudaErrorInvalidValue;
}

template <class... Stream>
int to_symbol(const void* symbol, const void* from, Bytes size, Bytes offset, cudaMemcpyKind kind, Stream... stream) {
  void* to = nullptr;
  if (const int error = size == 0 ? 0 : symbol_slice(symbol, size, offset, to)) return error;
  if (kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyHostToHost) return cudaErrorInvalidMemcpyDirection;
  return linear(to, from, size, kind, stream...);
}

template <class... Stream>
int from_symbol(void* to, const void* symbol, Bytes size, Bytes offset, cudaMemcpyKind kind, Stream... stream) {
  void* from = nullptr;
  if (const int error = size == 0 ? 0 : symbol_slice(symbol, size, offset, from)) return error;
  if (kind == cudaMemcpyHostToDevice || kind == cudaMemcpyHostToHost) return cudaErrorInvalidMemcpyDirection;
  return linear(to, from, size, kind, stream...);
}

int symbol_address(void** out, const void* symbol) {
  return out != nullptr ? symbol_slice(symbol, 0, 0, *out) : cudaErrorInvalidValue;
}

int symbol_size(Bytes* out, const void* symbol) {
  CUdeviceptr start = 0;
  return out != nullptr ? find_symbol(symbol, start, *out) : cudaErrorInvalidValue;
}

template <class... Stream>
int set_rows(CUdeviceptr start, Bytes pitch, int value, Bytes width, std::size_t rows, Stream... stream) {
  const auto byte = static_cast<unsigned char>(value);
  if constexpr (sizeof...(stream) == 0) {
    return cuMemsetD2D8(start, pitch, byte, width, rows);
  } else {
    return cuMemsetD2D8Async(start, pitch, byte, width, rows, stream...);
  }
}

template <class... Stream>
int set_volume(cudaPitchedPtr target, int value, cudaExtent extent, Stream... stream) {
  for (std::size_t slice = 0; slice < extent.depth; ++slice) {
    const CUdeviceptr start = raw(address_of(target.ptr)) + slice * target.pitch * target.ysize;
    if (const int error = set_rows(start, target.pitch, value, extent.width, extent.height, stream...)) return error;
  }
  return cudaSuccess;
}

}  // namespace

bool to_driver_copy(const cudaMemcpy3DParms& p, CUDA_MEMCPY3D& shape) {
  const auto type = [&p](bool on_device, const void* array) {
    return array != nullptr              ? CU_MEMORYTYPE_ARRAY
           : p.kind == cudaMemcpyDefault ? CU_MEMORYTYPE_UNIFIED
           : on_device                   ? CU_MEMORYTYPE_DEVICE
                                         : CU_MEMORYTYPE_HOST;
  };
  const bool between_devices = p.kind == cudaMemcpyDeviceToDevice;
  shape = {p.srcPos.x,
           p.srcPos.y,
           p.srcPos.z,
           0,
           type(between_devices || p.kind == cudaMemcpyDeviceToHost, p.srcArray),
           p.srcPtr.ptr,
           raw(address_of(p.srcPtr.ptr)),
           nullptr,
           nullptr,
           p.srcPtr.pitch,
           p.srcPtr.ysize,
           p.dstPos.x,
           p.dstPos.y,
           p.dstPos.z,
           0,
           type(between_devices || p.kind == cudaMemcpyHostToDevice, p.dstArray),
           p.dstPtr.ptr,
           raw(address_of(p.dstPtr.ptr)),
           nullptr,
           nullptr,
           p.dstPtr.pitch,
           p.dstPtr.ysize,
           p.extent.width,
           p.extent.height,
           p.extent.depth};
  return static_cast<unsigned>(p.kind) <= cudaMemcpyDefault;
}

cudaMemcpy3DParms linear_copy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind) {
  return {nullptr, {}, {const_cast<void*>(from), size, size, 1}, nullptr, {}, {to, size, size, 1}, {size, 1, 1}, kind};
}

Table runtime_memory() {
  using Async = CUstream;
  return {
      plumbing(
          "cudaCreateChannelDesc",
          +[](int x, int y, int z, int w, cudaChannelFormatKind f) {
            return cudaChannelFormatDesc{x, y, z, w, f};
          }),
      runtime<allocate>("cudaMalloc"),
      runtime<allocate_managed>("cudaMallocManaged"),
      runtime<allocate_pinned>("cudaMallocHost"),
      runtime<allocate_pinned>("cudaHostAlloc"),
      runtime<allocate_pitched>("cudaMallocPitch"),
      runtime<allocate_volume>("cudaMalloc3D"),
      runtime<cuMemAllocAsync>("cudaMallocAsync"),
      runtime<cuMemAllocFromPoolAsync>("cudaMallocFromPoolAsync"),
      runtime<cuMemFree>("cudaFree"),
      runtime<cuMemFreeHost>("cudaFreeHost"),
      runtime<cuMemFreeAsync>("cudaFreeAsync"),
      runtime<cuMemHostRegister>("cudaHostRegister"),
      runtime<cuMemHostUnregister>("cudaHostUnregister"),
      runtime<cuMemHostGetDevicePointer>("cudaHostGetDevicePointer"),
      runtime<cuMemGetInfo>("cudaMemGetInfo"),
      runtime<pointer_attributes>("cudaPointerGetAttributes"),
      runtime<cuMemAdvise>("cudaMemAdvise"),
      runtime<cuMemPrefetchAsync>("cudaMemPrefetchAsync"),
      runtime<cuStreamAttachMemAsync>("cudaStreamAttachMemAsync"),
      runtime<cuMemPoolCreate>("cudaMemPoolCreate"),
      runtime<cuMemPoolDestroy>("cudaMemPoolDestroy"),
      runtime<cuMemPoolSetAttribute>("cudaMemPoolSetAttribute"),
      runtime<cuMemPoolSetAccess>("cudaMemPoolSetAccess"),
      runtime<cuMemPoolTrimTo>("cudaMemPoolTrimTo"),
      runtime<cuDeviceGetDefaultMemPool>("cudaDeviceGetDefaultMemPool"),
      runtime<cuDeviceGetMemPool>("cudaDeviceGetMemPool"),
      runtime<cuDeviceSetMemPool>("cudaDeviceSetMemPool"),
      runtime<cuDeviceGraphMemTrim>("cudaDeviceGraphMemTrim"),
      runtime<symbol_address>("cudaGetSymbolAddress"),
      runtime<symbol_size>("cudaGetSymbolSize"),
      runtime<linear<>>("cudaMemcpy"),
      runtime<linear<Async>>("cudaMemcpyAsync"),
      runtime<plane<>>("cudaMemcpy2D"),
      runtime<plane<Async>>("cudaMemcpy2DAsync"),
      runtime<volume<>>("cudaMemcpy3D"),
      runtime<volume<Async>>("cudaMemcpy3DAsync"),
      runtime<peer<>>("cudaMemcpyPeer"),
      runtime<peer<Async>>("cudaMemcpyPeerAsync"),
      runtime<to_symbol<>>("cudaMemcpyToSymbol"),
      runtime<to_symbol<Async>>("cudaMemcpyToSymbolAsync"),
      runtime<from_symbol<>>("cudaMemcpyFromSymbol"),
      runtime<from_symbol<Async>>("cudaMemcpyFromSymbolAsync"),
      runtime<cuMemcpyBatchAsync>("cudaMemcpyBatchAsync"),
      runtime<cuMemsetD8>("cudaMemset"),
      runtime<cuMemsetD8Async>("cudaMemsetAsync"),
      runtime<set_rows<>>("cudaMemset2D"),
      runtime<set_rows<Async>>("cudaMemset2DAsync"),
      runtime<set_volume<>>("cudaMemset3D"),
      runtime<set_volume<Async>>("cudaMemset3DAsync"),
  };
}

}  // namespace cuvet::dryrun
