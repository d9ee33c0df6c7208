// The range table: every piece of memory that CUDA handed out or was told about.
#pragma once

#include <map>
#include <string>

#include "model/types.hpp"

namespace cuvet {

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
  Sequence born = 0;      // the launches made before it

  [[nodiscard]] Address end() const { return start + size; }
  [[nodiscard]] bool holds(Address address) const { return address - start < size; }
  [[nodiscard]] bool is_on_host() const { return kind == Kind::pinned || kind == Kind::registered; }
};

class Memory {
 public:
  // Whatever the new range overlaps was released by a path that no hook saw, and is forgotten.
  void add(Allocation allocation);
  void remove(Address start);
  void remove_range(Address start, Bytes size);
  void remove_owned_by(Handle owner);

  [[nodiscard]] const Allocation* find(Address address) const;

  // The bytes from `address` to the end of `allocation`, and of any mappings that continue it.
  [[nodiscard]] Bytes room(const Allocation& allocation, Address address) const;

 private:
  std::map<Address, Allocation> live_;
};

}  // namespace cuvet
