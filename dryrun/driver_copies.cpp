// Copies and memsets, which really move bytes.
#include <cstring>

#include "dryrun/memory.hpp"
#include "dryrun/work.hpp"

namespace cuvet::dryrun {
namespace {

// One end of a copy. It keeps its bytes alive, since the work may be queued behind a free.
class End {
 public:
  End(CUdeviceptr start, Bytes pitch, Bytes slice_pitch) : start_(start), pitch_(pitch), slice_pitch_(slice_pitch) {}

  // False if the driver would refuse it. Pageable memory is taken on trust, as the driver takes it.
  bool bind(bool must_be_known, Bytes width, std::size_t rows, std::size_t slices) {
    const Bytes extent = saturating_add(
        saturating_add(saturating_multiply(slices - 1, slice_pitch_), saturating_multiply(rows - 1, pitch_)), width);
    const Lock lock = lock_device();
    for (CUdeviceptr at = start_; at - start_ < extent; at = regions_.back().start + regions_.back().size) {
      const Region* region = region_at(at);
      if (region == nullptr) return regions_.empty() && !must_be_known && at != 0 && !is_device_address(at);
      if (!regions_.empty() && (region->kind != Region::Kind::mapped || regions_.back().kind != region->kind))
        return false;
      regions_.push_back(*region);
    }
    return true;
  }

  [[nodiscard]] bool is_pageable() const { return regions_.empty(); }

  // The bytes from there to the end of their region.
  [[nodiscard]] std::span<std::uint8_t> at(Bytes x, std::size_t row, std::size_t slice) const {
    const CUdeviceptr address = start_ + slice * slice_pitch_ + row * pitch_ + x;
    for (const Region& r : regions_) {
      if (address - r.start < r.size) return {r.bytes.get() + (address - r.start), r.start + r.size - address};
    }
    return {reinterpret_cast<std::uint8_t*>(address), std::size_t{1} << 46};
  }

 private:
  CUdeviceptr start_;
  Bytes pitch_, slice_pitch_;
  std::vector<Region> regions_;
};

End end_of(CUmemorytype type, const void* host, CUdeviceptr device, Bytes pitch, std::size_t height, Bytes x,
           std::size_t y, std::size_t z) {
  return {(type == CU_MEMORYTYPE_HOST ? raw(address_of(host)) : device) + (z * height + y) * pitch + x, pitch,
          pitch * height};
}

CUresult plan_copy(const CUDA_MEMCPY3D& p, Work& work, bool& pageable) {
  work.type = CU_GRAPH_NODE_TYPE_MEMCPY;
  if (const CUresult error = need_context()) return error;
  if (p.srcMemoryType == CU_MEMORYTYPE_ARRAY || p.dstMemoryType == CU_MEMORYTYPE_ARRAY) return CUDA_ERROR_NOT_SUPPORTED;
  const Bytes width = p.WidthInBytes;
  const std::size_t rows = p.Height, slices = p.Depth;
  if (width == 0 || rows == 0 || slices == 0) return CUDA_SUCCESS;
  End to = end_of(p.dstMemoryType, p.dstHost, p.dstDevice, p.dstPitch, p.dstHeight, p.dstXInBytes, p.dstY, p.dstZ);
  End from = end_of(p.srcMemoryType, p.srcHost, p.srcDevice, p.srcPitch, p.srcHeight, p.srcXInBytes, p.srcY, p.srcZ);
  if ((rows > 1 && width > std::min(p.dstPitch, p.srcPitch)) ||
      !to.bind(p.dstMemoryType == CU_MEMORYTYPE_DEVICE, width, rows, slices) ||
      !from.bind(p.srcMemoryType == CU_MEMORYTYPE_DEVICE, width, rows, slices)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  pageable = to.is_pageable() || from.is_pageable();
  work.action = [=] {
    for (std::size_t line = 0; line < rows * slices; ++line) {
      for (Bytes x = 0, size = 0; x < width; x += size) {
        const auto target = to.at(x, line % rows, line / rows), source = from.at(x, line % rows, line / rows);
        size = std::min({width - x, target.size(), source.size()});
        std::memmove(target.data(), source.data(), size);
      }
    }
  };
  return CUDA_SUCCESS;
}

// Without a stream, the call blocks. So does one on pageable memory, which the program may reuse at once.
CUresult run(CUresult planned, const Work& work, std::optional<CUstream> stream, bool pageable) {
  if (planned != CUDA_SUCCESS) return planned;
  if (stream && (!pageable || is_capturing(*stream))) return submit(*stream, work);
  if (const CUresult error = stream ? submit(*stream, {}) : CUDA_SUCCESS) return error;
  drain();
  if (work.action) work.action();
  return CUDA_SUCCESS;
}

CUresult copy(const CUDA_MEMCPY3D& shape, std::optional<CUstream> stream) {
  Work work;
  bool pageable = false;
  const CUresult planned = plan_copy(shape, work, pageable);
  return run(planned, work, stream, pageable);
}

CUDA_MEMCPY3D line(CUdeviceptr to, CUmemorytype to_type, CUdeviceptr from, CUmemorytype from_type, Bytes size) {
  CUDA_MEMCPY3D p{};
  p.dstMemoryType = to_type;
  p.dstHost = reinterpret_cast<void*>(p.dstDevice = to);
  p.srcMemoryType = from_type;
  p.srcHost = reinterpret_cast<void*>(p.srcDevice = from);
  p.WidthInBytes = size;
  p.Height = p.Depth = 1;
  return p;
}

std::optional<CUstream> stream_of() { return {}; }
std::optional<CUstream> stream_of(CUstream stream) { return stream; }

constexpr CUmemorytype host = CU_MEMORYTYPE_HOST, device = CU_MEMORYTYPE_DEVICE, any = CU_MEMORYTYPE_UNIFIED;

// `Stream` is CUstream for an asynchronous form, and nothing for a blocking one.
template <CUmemorytype to_type, CUmemorytype from_type, class... Stream>
CUresult linear(CUdeviceptr to, CUdeviceptr from, Bytes size, Stream... stream) {
  return copy(line(to, to_type, from, from_type, size), stream_of(stream...));
}

template <class... Stream>
CUresult peer(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, Bytes size, Stream... stream) {
  return linear<device, device>(to, from, size, stream...);
}

template <class... Stream>
CUresult plane(const CUDA_MEMCPY2D* p, Stream... stream) {
  if (p == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return copy({p->srcXInBytes,
               p->srcY,
               0,
               0,
               p->srcMemoryType,
               p->srcHost,
               p->srcDevice,
               p->srcArray,
               nullptr,
               p->srcPitch,
               0,
               p->dstXInBytes,
               p->dstY,
               0,
               0,
               p->dstMemoryType,
               p->dstHost,
               p->dstDevice,
               p->dstArray,
               nullptr,
               p->dstPitch,
               0,
               p->WidthInBytes,
               p->Height,
               1},
              stream_of(stream...));
}

template <class... Stream>
CUresult volume(const CUDA_MEMCPY3D* shape, Stream... stream) {
  return shape != nullptr ? copy(*shape, stream_of(stream...)) : CUDA_ERROR_INVALID_VALUE;
}

CUresult batch(const CUdeviceptr* to, const CUdeviceptr* from, const Bytes* sizes, std::size_t count, void*, void*,
               std::size_t, CUstream stream) {
  for (std::size_t i = 0; i < count; ++i) {
    if (const CUresult error = linear<any, any>(to[i], from[i], sizes[i], stream)) return error;
  }
  return CUDA_SUCCESS;
}

template <unsigned element, class... Stream>
CUresult set_rows(CUdeviceptr start, Bytes pitch, unsigned value, std::size_t width, std::size_t rows,
                  Stream... stream) {
  Work work;
  const CUresult planned = memset_work({start, pitch, value, element, width, rows}, work);
  return run(planned, work, stream_of(stream...), false);
}

template <unsigned element, class... Stream>
CUresult set(CUdeviceptr start, unsigned value, std::size_t count, Stream... stream) {
  return set_rows<element>(start, 0, value, count, 1, stream...);
}

}  // namespace

CUresult copy_work(const CUDA_MEMCPY3D& shape, Work& work) {
  bool pageable = false;
  return plan_copy(shape, work, pageable);
}

CUresult memset_work(const CUDA_MEMSET_NODE_PARAMS& p, Work& work) {
  work.type = CU_GRAPH_NODE_TYPE_MEMSET;
  if (const CUresult error = need_context()) return error;
  const Bytes width = saturating_multiply(p.width, p.elementSize);
  if (width == 0 || p.height == 0) return CUDA_SUCCESS;
  End to(p.dst, p.pitch, 0);
  if (p.elementSize > 4 || p.dst % p.elementSize != 0 || (p.height > 1 && width > p.pitch) ||
      !to.bind(true, width, p.height, 1)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  work.action = [=] {
    for (std::size_t row = 0; row < p.height; ++row) {
      for (Bytes x = 0, size = 0; x < width; x += size) {
        const std::span<std::uint8_t> target = to.at(x, row, 0);
        size = std::min(width - x, target.size());
        std::memset(target.data(), static_cast<int>(p.value), size);
        for (Bytes i = 0; p.elementSize > 1 && i < size; i += p.elementSize)
          std::memcpy(&target[i], &p.value, p.elementSize);
      }
    }
  };
  return CUDA_SUCCESS;
}

Table driver_copies() {
  using Async = CUstream;
  return {
      driver("cuMemcpy", linear<any, any>),
      driver("cuMemcpyAsync", linear<any, any, Async>),
      driver("cuMemcpyHtoD_v2", linear<device, host>),
      driver("cuMemcpyHtoDAsync_v2", linear<device, host, Async>),
      driver("cuMemcpyDtoH_v2", linear<host, device>),
      driver("cuMemcpyDtoHAsync_v2", linear<host, device, Async>),
      driver("cuMemcpyDtoD_v2", linear<device, device>),
      driver("cuMemcpyDtoDAsync_v2", linear<device, device, Async>),
      driver("cuMemcpyPeer", peer<>),
      driver("cuMemcpyPeerAsync", peer<Async>),
      driver("cuMemcpy2D_v2", plane<>),
      driver("cuMemcpy2DUnaligned_v2", plane<>),
      driver("cuMemcpy2DAsync_v2", plane<Async>),
      driver("cuMemcpy3D_v2", volume<>),
      driver("cuMemcpy3DAsync_v2", volume<Async>),
      driver("cuMemcpyBatchAsync_v2", batch),
      driver("cuMemsetD8_v2", set<1>),
      driver("cuMemsetD16_v2", set<2>),
      driver("cuMemsetD32_v2", set<4>),
      driver("cuMemsetD8Async", set<1, Async>),
      driver("cuMemsetD16Async", set<2, Async>),
      driver("cuMemsetD32Async", set<4, Async>),
      driver("cuMemsetD2D8_v2", set_rows<1>),
      driver("cuMemsetD2D16_v2", set_rows<2>),
      driver("cuMemsetD2D32_v2", set_rows<4>),
      driver("cuMemsetD2D8Async", set_rows<1, Async>),
      driver("cuMemsetD2D16Async", set_rows<2, Async>),
      driver("cuMemsetD2D32Async", set_rows<4, Async>),
  };
}

}  // namespace cuvet::dryrun
