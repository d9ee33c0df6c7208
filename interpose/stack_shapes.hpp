// A loop makes the same calls again and again, and checking that the return addresses still lie where they did is much
// cheaper than unwinding.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "model/types.hpp"

namespace cuvet {

// An anchor is the place of the innermost return address that matters. The caller serialises all but `recall`.
class StackShapes {
 public:
  struct Frame {
    const Address* place;
    Address return_address;
  };

  // None if no known stack is in place.
  [[nodiscard]] StackId recall(const Address* anchor) const;

  // Learning a shape is slow, so a stack must first come up often. True just once for each.
  bool has_become_a_habit(const Address* anchor, StackId id);
  // `frames` go outwards from the anchor, to the last that `id` stands for.
  void learn(StackId id, std::vector<Frame> frames);

 private:
  struct Shape {
    std::vector<Frame> frames;
    StackId id;
    const Shape* next;
    std::size_t behind;  // in its chain
  };

  static constexpr unsigned chain_bits = 12;
  static std::size_t chain_of(const Address* anchor) {
    return (raw(address_of(anchor)) + raw(*anchor) * 31) * 0x9E37'79B9'7F4A'7C15 >> (64 - chain_bits);
  }

  std::array<std::atomic<const Shape*>, std::size_t{1} << chain_bits> chains_ = {};
  std::deque<Shape> shapes_;
  std::map<std::pair<const Address*, StackId>, unsigned> repeats_;
};

}  // namespace cuvet
