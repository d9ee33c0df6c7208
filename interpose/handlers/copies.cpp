// Copies and memsets. A function that takes a stream is asynchronous.
#include "interpose/handlers.hpp"

namespace cuvet {
namespace {

void transfer_one(Intercepted& hook, Copy copy) { transfer(hook, {&copy, 1}); }

template <Claim to, Claim from>
void copy_linear(Intercepted& hook, Address target, Address source, std::size_t size) {
  transfer_one(hook, {{}, {target, to}, Side{source, from}, size});
}

void copy_between_peers(Intercepted& hook, Address target, Unused, Address source, Unused, std::size_t size) {
  copy_linear<Claim::device, Claim::device>(hook, target, source, size);
}

template <Claim from>
void copy_to_array(Intercepted& hook, Unused, Unused, Address source, std::size_t size) {
  copy_linear<Claim::array, from>(hook, {}, source, size);
}

template <Claim to>
void copy_from_array(Intercepted& hook, Address target, Unused, Unused, std::size_t size) {
  copy_linear<to, Claim::array>(hook, target, {}, size);
}

template <Bytes element>
void set_linear(Intercepted& hook, Address start, Unused, std::size_t count) {
  transfer_one(hook, {.to = {start, Claim::device}, .width = saturating_multiply(count, element), .element = element});
}

template <Bytes element>
void set_rows(Intercepted& hook, Address start, std::size_t pitch, Unused, std::size_t width, std::size_t rows) {
  transfer_one(hook, {.to = {start, Claim::device, pitch},
                      .width = saturating_multiply(width, element),
                      .rows = rows,
                      .element = element});
}

Side side_of(CUmemorytype type, const void* host, CUdeviceptr device, Bytes pitch, std::size_t height, Bytes x,
             std::size_t y, std::size_t z) {
  if (type == CU_MEMORYTYPE_ARRAY) return {{}, Claim::array};
  const Address base = type == CU_MEMORYTYPE_HOST ? address_of(host) : Address{device};
  const Claim claim = type == CU_MEMORYTYPE_HOST     ? Claim::host
                      : type == CU_MEMORYTYPE_DEVICE ? Claim::device
                                                     : Claim::anywhere;
  return {base + ((z * height + y) * pitch + x), claim, pitch, pitch * height};
}

void copy_plane(Intercepted& hook, const CUDA_MEMCPY2D* p) {
  if (p == nullptr) return;
  transfer_one(hook, {{},
                      side_of(p->dstMemoryType, p->dstHost, p->dstDevice, p->dstPitch, 0, p->dstXInBytes, p->dstY, 0),
                      side_of(p->srcMemoryType, p->srcHost, p->srcDevice, p->srcPitch, 0, p->srcXInBytes, p->srcY, 0),
                      p->WidthInBytes,
                      p->Height});
}

Copy volume_of(const auto& p) {
  return {{},
          side_of(p.dstMemoryType, p.dstHost, p.dstDevice, p.dstPitch, p.dstHeight, p.dstXInBytes, p.dstY, p.dstZ),
          side_of(p.srcMemoryType, p.srcHost, p.srcDevice, p.srcPitch, p.srcHeight, p.srcXInBytes, p.srcY, p.srcZ),
          p.WidthInBytes,
          p.Height,
          p.Depth};
}

template <class Shape>
void copy_volume(Intercepted& hook, const Shape* shape) {
  if (shape != nullptr) transfer_one(hook, volume_of(*shape));
}

// With "any" the driver may read the source after the call has returned, too.
bool reads_source_later(CUmemcpySrcAccessOrder order) { return order != CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL; }

// Each of the attributes holds from the copy that `firsts` gives for it up to the next one's.
void copy_batch(Intercepted& hook, const CUdeviceptr* to, const CUdeviceptr* from, const std::size_t* sizes,
                std::size_t count, const CUmemcpyAttributes* attributes, const std::size_t* firsts,
                std::size_t attribute_count) {
  if (to == nullptr || from == nullptr || sizes == nullptr) return;
  const bool has_attributes = attributes != nullptr && firsts != nullptr && attribute_count != 0;
  std::vector<Copy> copies;
  for (std::size_t i = 0, attribute = 0; i < count; ++i) {
    while (has_attributes && attribute + 1 < attribute_count && firsts[attribute + 1] <= i) ++attribute;
    copies.push_back({{}, {Address{to[i]}}, Side{Address{from[i]}}, sizes[i]});
    copies.back().source_read_later = !has_attributes || reads_source_later(attributes[attribute].srcAccessOrder);
  }
  transfer(hook, copies);
}

void copy_volume_batch(Intercepted& hook, std::size_t count, const CUDA_MEMCPY3D_BATCH_OP* operations) {
  std::vector<Copy> copies;
  for (const CUDA_MEMCPY3D_BATCH_OP& op : std::span(operations, operations != nullptr ? count : 0)) {
    // With an array the width is in elements of unknown size. Taken as bytes, it can only understate the copy.
    const auto side = [&op](const CUmemcpy3DOperand& operand) {
      if (operand.type != CU_MEMCPY_OPERAND_TYPE_POINTER) return Side{{}, Claim::array};
      const auto& p = operand.op.ptr;
      const Bytes pitch = p.rowLength != 0 ? p.rowLength : op.extent.width;
      return Side{Address{p.ptr}, Claim::anywhere, pitch,
                  pitch * (p.layerHeight != 0 ? p.layerHeight : op.extent.height)};
    };
    copies.push_back({{}, side(op.dst), side(op.src), op.extent.width, op.extent.height, op.extent.depth});
    copies.back().source_read_later = reads_source_later(op.srcAccessOrder);
  }
  transfer(hook, copies);
}

constexpr HandlerRow copy_rows[] = {
    row<PFN_cuMemcpy_v4000, copy_linear<Claim::anywhere, Claim::anywhere>>("cuMemcpy"),
    row<PFN_cuMemcpyAsync_v4000, copy_linear<Claim::anywhere, Claim::anywhere>>("cuMemcpyAsync"),
    row<PFN_cuMemcpyHtoD_v3020, copy_linear<Claim::device, Claim::host>>("cuMemcpyHtoD_v2"),
    row<PFN_cuMemcpyHtoDAsync_v3020, copy_linear<Claim::device, Claim::host>>("cuMemcpyHtoDAsync_v2"),
    row<PFN_cuMemcpyDtoH_v3020, copy_linear<Claim::host, Claim::device>>("cuMemcpyDtoH_v2"),
    row<PFN_cuMemcpyDtoHAsync_v3020, copy_linear<Claim::host, Claim::device>>("cuMemcpyDtoHAsync_v2"),
    row<PFN_cuMemcpyDtoD_v3020, copy_linear<Claim::device, Claim::device>>("cuMemcpyDtoD_v2"),
    row<PFN_cuMemcpyDtoDAsync_v3020, copy_linear<Claim::device, Claim::device>>("cuMemcpyDtoDAsync_v2"),
    row<PFN_cuMemcpyPeer_v4000, copy_between_peers>("cuMemcpyPeer"),
    row<PFN_cuMemcpyPeerAsync_v4000, copy_between_peers>("cuMemcpyPeerAsync"),
    row<PFN_cuMemcpyHtoA_v3020, copy_to_array<Claim::host>>("cuMemcpyHtoA_v2"),
    row<PFN_cuMemcpyHtoAAsync_v3020, copy_to_array<Claim::host>>("cuMemcpyHtoAAsync_v2"),
    row<PFN_cuMemcpyDtoA_v3020, copy_to_array<Claim::device>>("cuMemcpyDtoA_v2"),
    row<PFN_cuMemcpyAtoH_v3020, copy_from_array<Claim::host>>("cuMemcpyAtoH_v2"),
    row<PFN_cuMemcpyAtoHAsync_v3020, copy_from_array<Claim::host>>("cuMemcpyAtoHAsync_v2"),
    row<PFN_cuMemcpyAtoD_v3020, copy_from_array<Claim::device>>("cuMemcpyAtoD_v2"),
    row<PFN_cuMemcpy2D_v3020, copy_plane>("cuMemcpy2D_v2"),
    row<PFN_cuMemcpy2DUnaligned_v3020, copy_plane>("cuMemcpy2DUnaligned_v2"),
    row<PFN_cuMemcpy2DAsync_v3020, copy_plane>("cuMemcpy2DAsync_v2"),
    row<PFN_cuMemcpy3D_v3020, copy_volume<CUDA_MEMCPY3D>>("cuMemcpy3D_v2"),
    row<PFN_cuMemcpy3DAsync_v3020, copy_volume<CUDA_MEMCPY3D>>("cuMemcpy3DAsync_v2"),
    row<PFN_cuMemcpy3DPeer_v4000, copy_volume<CUDA_MEMCPY3D_PEER>>("cuMemcpy3DPeer"),
    row<PFN_cuMemcpy3DPeerAsync_v4000, copy_volume<CUDA_MEMCPY3D_PEER>>("cuMemcpy3DPeerAsync"),
    row<PFN_cuMemcpyBatchAsync_v12080, copy_batch>("cuMemcpyBatchAsync"),
    row<PFN_cuMemcpyBatchAsync_v13000, copy_batch>("cuMemcpyBatchAsync_v2"),
    row<PFN_cuMemcpy3DBatchAsync_v12080, copy_volume_batch>("cuMemcpy3DBatchAsync"),
    row<PFN_cuMemcpy3DBatchAsync_v13000, copy_volume_batch>("cuMemcpy3DBatchAsync_v2"),
    row<PFN_cuMemsetD8_v3020, set_linear<1>>("cuMemsetD8_v2"),
    row<PFN_cuMemsetD16_v3020, set_linear<2>>("cuMemsetD16_v2"),
    row<PFN_cuMemsetD32_v3020, set_linear<4>>("cuMemsetD32_v2"),
    row<PFN_cuMemsetD8Async_v3020, set_linear<1>>("cuMemsetD8Async"),
    row<PFN_cuMemsetD16Async_v3020, set_linear<2>>("cuMemsetD16Async"),
    row<PFN_cuMemsetD32Async_v3020, set_linear<4>>("cuMemsetD32Async"),
    row<PFN_cuMemsetD2D8_v3020, set_rows<1>>("cuMemsetD2D8_v2"),
    row<PFN_cuMemsetD2D16_v3020, set_rows<2>>("cuMemsetD2D16_v2"),
    row<PFN_cuMemsetD2D32_v3020, set_rows<4>>("cuMemsetD2D32_v2"),
    row<PFN_cuMemsetD2D8Async_v3020, set_rows<1>>("cuMemsetD2D8Async"),
    row<PFN_cuMemsetD2D16Async_v3020, set_rows<2>>("cuMemsetD2D16Async"),
    row<PFN_cuMemsetD2D32Async_v3020, set_rows<4>>("cuMemsetD2D32Async"),
};

}  // namespace

std::span<const HandlerRow> copy_handlers() { return copy_rows; }

Copy copy_of(const CUDA_MEMCPY3D& shape) { return volume_of(shape); }

void transfer(Intercepted& hook, std::span<Copy> copies, bool is_node) {
  Session& session = hook.session();
  this_thread.runtime.reached_driver = true;
  const Call call = hook.call();
  const Stream stream = hook.stream();
  const bool recorded = is_node || (hook.takes_stream() && session.is_capturing(stream));
  for (Copy& copy : copies) {
    copy.call = call;
    copy.stream = stream;
    copy.asynchronous = hook.takes_stream();
    copy.recorded = recorded;
  }
  const Session::Blocking blocking(session, call);
  const Session::CopiesBegun begun = session.before(copies);
  if (begun.must_fail) hook.answer(CUDA_ERROR_INVALID_VALUE);
  session.after(copies, hook.forward(), begun.began);
  constexpr Bytes long_copy = 16 << 20;
  if (hook.forward() == CUDA_SUCCESS && hook.takes_stream() && !recorded &&
      std::ranges::any_of(copies, [](const Copy& copy) { return copy.from && copy.extent(copy.to) >= long_copy; }))
    session.held_up(stream);
}

}  // namespace cuvet
