// The tensors that frameworks' pools carve out of CUDA's allocations. A CuPy array counts as a tensor.
//
// A pool hands an address out again at once, long before the launches that used it have run. So what a kernel logs is
// judged by the tensors of an earlier moment, and these are remembered.
#pragma once

#include <array>
#include <map>

#include "model/events.hpp"

namespace cuvet {

struct Freed {
  Allocation allocation;
  Call by;
  Moment when = 0;
  mutable FindingId finding = FindingId::none;  // later uses are consequences of this one
};

// The moment whose tensors are meant.
struct Viewpoint {
  static constexpr Moment present = ~Moment{0};

  Moment when = present;
  // For a graph's node, when it was recorded; 0 if that is unknown. A graph's own tensors last as long as it does.
  std::optional<Moment> recorded = {};
};

class Tensors {
 public:
  Tensors() = default;
  Tensors(const Tensors&) = delete;
  Tensors& operator=(const Tensors&) = delete;

  // At these counts, the older half is forgotten.
  static constexpr std::size_t max_past = 16384, max_past_of_graphs = 262144;

  // Whatever it overlaps is forgotten.
  void add(const Allocation& tensor);
  void free(Address start, StackId by, Moment now);
  // The memory has gone back to the driver. Its freed tensors still explain a pointer into it.
  void forget_live(Address start, Bytes size);
  void forget(Address start, Bytes size);

  // At most one is set. Neither is for the memory of a graph's freed tensor, which replays and their readers still use.
  struct Found {
    const Allocation* live = nullptr;
    const Freed* freed = nullptr;
  };
  // The answer lasts until the next change.
  [[nodiscard]] Found find(Address address, const Viewpoint& viewpoint) const;
  // In order of address.
  [[nodiscard]] std::vector<const Allocation*> live() const;

 private:
  // A freed tensor, in less room.
  struct Past {
    Address start;
    Bytes size;
    Moment born, died;
    StackId allocated_at, freed_at;
    Allocation::Kind kind;
    Framework framework;
    bool is_for_graph;
    std::shared_ptr<Contents> contents;
  };

  using Entry = std::map<Address, Freed>::iterator;

  // A loop gets the same addresses again and again, so most entries are found without a search.
  struct Shortcut {
    Address start{};
    Freed* tensor = nullptr;
  };
  static constexpr unsigned shortcut_bits = 11;
  [[nodiscard]] static std::size_t shortcut_for(Address start) {
    return raw(start) * 0x9E37'79B9'7F4A'7C15 >> (64 - shortcut_bits);
  }
  [[nodiscard]] Freed* by_shortcut(Address start) const {
    const Shortcut& shortcut = shortcuts_[shortcut_for(start)];
    return shortcut.start == start ? shortcut.tensor : nullptr;
  }
  Entry erase(Entry entry);

  // The last tensor to hold the address that was made by then. Null if there is none, or it has been forgotten.
  [[nodiscard]] const Freed* latest_at(Address address, Moment moment, const std::vector<Past>& past) const;
  [[nodiscard]] const Freed* recall(Address address, Moment moment, const std::vector<Past>& past) const;

  std::map<Address, Freed> latest_;          // they do not overlap; `when` is Viewpoint::present while one lives
  std::vector<Past> past_, past_of_graphs_;  // in the order in which they were freed
  std::array<Shortcut, std::size_t{1} << shortcut_bits> shortcuts_;
  // Each replay of a graph asks the same again.
  mutable std::map<std::tuple<Address, Moment, const void*>, std::optional<Freed>> recalled_;
};

}  // namespace cuvet
