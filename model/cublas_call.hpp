// A call of a cuBLAS routine: the memory that its arguments describe.
#pragma once

#include <array>

#include "model/events.hpp"

namespace cuvet {

namespace cublas {

// An integer argument, by its name in cublas_api.h. The name is empty where the routine has no such parameter.
struct Argument {
  std::string_view name = {};
  std::int64_t value = 1;
};

struct Element {
  enum class Format : std::uint8_t { other, half, bfloat, ieee, integer };

  std::string_view name = {};
  Bytes size = 0;  // 0 for a type that cuvet does not know
  Format format = Format::other;
  bool is_complex = false;
};

struct Operand {
  enum class Shape : std::uint8_t {
    scalar,  // the handle's pointer mode says where it lies
    vector,
    matrix,  // column-major
    packed,  // a triangle with `rows` rows
    band     // only its first element is certain to be used
  };

  std::string_view name = {};
  Shape shape = Shape::scalar;
  Address address{};
  Element element = {};
  bool is_written = false;
  bool is_array_of_pointers = false;  // one for each member of the batch
  Argument rows = {}, columns = {};
  Argument step = {};         // a matrix's leading dimension, or a vector's increment
  Argument stride = {{}, 0};  // from one member of a batch to the next, in elements
  Argument operation = {};    // the transposition that applies to a matrix
  // The scalar that multiplies it. While that is zero, the operand is not read.
  std::string_view factor = {};
  bool is_optional = false;  // programs do leave it out that way

  // The elements from the first that one member of a batch uses to the last.
  [[nodiscard]] std::uint64_t span() const;
};

struct RoutineCall {
  Call call = {};
  Handle context{};
  bool scalars_on_device = false;  // CUBLAS_POINTER_MODE_DEVICE
  Argument batch = {};
  Argument negative_size = {}, unknown_enumerator = {};  // the first of each, if there is one
  bool does_nothing = false;                             // as with a size of zero

  std::array<Operand, 5> slots = {};
  std::size_t count = 0;

  [[nodiscard]] std::span<const Operand> operands() const { return std::span(slots).first(count); }
  // Null if the routine has no operand of that name.
  [[nodiscard]] const Operand* operand(std::string_view name) const;
};

}  // namespace cublas

namespace event {

struct CublasBegins {
  const cublas::RoutineCall& call;
};
struct CublasEnded {
  const cublas::RoutineCall& call;
  int result = 0;
};

}  // namespace event
}  // namespace cuvet
