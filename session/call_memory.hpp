#pragma once

#include <array>
#include <memory>
#include <memory_resource>
#include <span>

namespace cuvet {

// Arrays that last as long as it does. It holds enough for most launches, which then need no malloc.
class CallMemory {
 public:
  template <class T>
  std::span<T> take(std::size_t count) {
    static_assert(std::is_trivially_destructible_v<T>);
    T* const items = std::pmr::polymorphic_allocator<T>(&resource_).allocate(count);
    std::uninitialized_value_construct_n(items, count);
    return {items, count};
  }

 private:
  alignas(std::max_align_t) std::array<std::byte, 1536> first_;
  std::pmr::monotonic_buffer_resource resource_{first_.data(), first_.size()};
};

}  // namespace cuvet
