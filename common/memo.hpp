// Recent answers of a slower lookup. A hit reads one cache line, where a standard map follows several pointers.
#pragma once

#include <array>
#include <cstdint>

namespace cuvet {

// A null value is never kept. `hash` need only tell keys apart: it is mixed here.
template <class Key, class Value, unsigned bits>
class Memo {
 public:
  template <class LookUp>
  [[gnu::always_inline]] Value* find(const Key& key, std::uint64_t hash, LookUp look_up) {
    Entry& entry = entries_[hash * 0x9E37'79B9'7F4A'7C15 >> (64 - bits)];
    if (entry.value == nullptr || !(entry.key == key)) [[unlikely]]
      entry = {key, look_up()};
    return entry.value;
  }

  void clear() { entries_.fill({}); }

 private:
  struct Entry {
    Key key{};
    Value* value = nullptr;
  };

  std::array<Entry, std::size_t{1} << bits> entries_ = {};
};

}  // namespace cuvet
