// The tensors that frameworks' pools carve out of CUDA's allocations. A CuPy array counts as a tensor.
//
// A pool hands an address out again at once, long before the launches that used it have run. So what a kernel logs is
// judged by the tensors of an earlier moment, and these are remembered.
#pragma once

#include <deque>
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
  static constexpr std::size_t max_past = 16384, max_past_of_graphs = 262144;

  // Whatever it overlaps is forgotten.
  void add(Allocation tensor);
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

  // The last tensor to hold the address that was made by then. Null if there is none, or it has been forgotten.
  [[nodiscard]] const Freed* latest_at(Address address, Moment moment, const std::deque<Past>& past) const;
  [[nodiscard]] const Freed* recall(Address address, Moment moment, const std::deque<Past>& past) const;

  std::map<Address, Freed> latest_;         // they do not overlap; `when` is Viewpoint::present while one lives
  std::deque<Past> past_, past_of_graphs_;  // in the order in which they were freed
  // Each replay of a graph asks the same again.
  mutable std::map<std::tuple<Address, Moment, const void*>, std::optional<Freed>> recalled_;
};

}  // namespace cuvet
