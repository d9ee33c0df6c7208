// One piece of memory that CUDA handed out or was told about, or a tensor that a framework carved out of one.
#pragma once

#include <memory>
#include <string>

#include "model/types.hpp"

namespace cuvet {

struct Contents;

enum class Framework : std::uint8_t { none, pytorch, cupy };

constexpr std::string_view name_of(Framework framework) { return framework == Framework::cupy ? "CuPy" : "PyTorch"; }

struct Allocation {
  enum class Kind : std::uint8_t {
    device,
    managed,
    pool,
    pinned,
    registered,
    symbol,
    mapped,    // cuMemMap: neighbours form one range
    imported,  // IPC and other shared memory
    graph      // owned by a graph, which may give one address several sizes
  };

  Kind kind = Kind::device;
  Address start{};
  Bytes size = 0;
  StackId allocated_at = StackId::none;
  Handle owner{};         // the context, or a symbol's module
  std::string name = {};  // of a symbol
  Handle context{};       // of a device variable, which has one copy in each; none for a managed one
  bool pooled = false;    // a tensor, or pinned or managed memory from a pool: it is freed in stream order
  Address host_symbol{};  // the host variable that stands for a symbol
  Moment born = 0;
  mutable std::shared_ptr<Contents> contents = {};  // null until something is known
  Framework framework = Framework::none;            // whose tensor it is, or whose pool carves tensors out of it
  bool is_carved = false;                           // into tensors
  bool is_for_graph = false;                        // a tensor whose memory stays with a graph when it is freed

  [[nodiscard]] Address end() const { return start + size; }
  [[nodiscard]] bool holds(Address address) const { return address - start < size; }
  [[nodiscard]] bool is_tensor() const { return framework != Framework::none && !is_carved; }
  [[nodiscard]] bool is_pool_block() const { return is_carved; }
  [[nodiscard]] std::string_view noun() const {
    return !is_tensor() ? "buffer" : framework == Framework::cupy ? "array" : "tensor";
  }
  [[nodiscard]] bool is_from_pool() const { return kind == Kind::pool || pooled; }
  [[nodiscard]] bool is_on_host() const { return kind == Kind::pinned || kind == Kind::registered; }
  // Only copies, memsets and kernels can write it, and its bounds are exact.
  [[nodiscard]] bool is_private() const { return kind == Kind::device || kind == Kind::pool || kind == Kind::symbol; }
};

}  // namespace cuvet
