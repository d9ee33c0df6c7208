#include "interpose/stack_shapes.hpp"

namespace cuvet {
namespace {

constexpr unsigned habit_repeats = 32;
constexpr std::size_t max_shapes = 8192, max_chain = 64, max_counted = 16384;

}  // namespace

StackId StackShapes::recall(const Address* anchor) const {
  // Innermost first: each place is read only once the frame that holds it is known to be there.
  const auto is_in_place = [](const Shape& shape) {
    for (const Frame& frame : shape.frames) {  // NOLINT(readability-use-anyofallof): that unrolls into more cache lines
      if (*frame.place != frame.return_address) return false;
    }
    return true;
  };
  for (const Shape* shape = chains_[chain_of(anchor)].load(std::memory_order_acquire); shape != nullptr;
       shape = shape->next) {
    if (shape->frames.front().place == anchor && is_in_place(*shape)) return shape->id;
  }
  return StackId::none;
}

bool StackShapes::has_become_a_habit(const Address* anchor, StackId id) {
  if (shapes_.size() == max_shapes) return false;
  if (repeats_.size() == max_counted) repeats_.clear();
  return ++repeats_[{anchor, id}] == habit_repeats;
}

void StackShapes::learn(StackId id, std::vector<Frame> frames) {
  std::atomic<const Shape*>& chain = chains_[chain_of(frames.front().place)];
  const Shape* next = chain;
  const std::size_t behind = next != nullptr ? next->behind + 1 : 0;
  if (behind < max_chain && shapes_.size() < max_shapes)
    chain = &shapes_.emplace_back(Shape{std::move(frames), id, next, behind});
}

}  // namespace cuvet
