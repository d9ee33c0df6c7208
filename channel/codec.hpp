// Messages as bytes. Both ends come from one build, so the format has no versions.
#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

namespace cuvet {

template <class T>
std::string encode(const T& value) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(value);
  return std::move(stream).str();
}

template <class T>
T decode(std::string_view data) {
  std::istringstream stream{std::string(data)};
  T value{};
  cereal::BinaryInputArchive{stream}(value);
  return value;
}

}  // namespace cuvet
