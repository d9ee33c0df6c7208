// Reads the arguments of a cuBLAS function, from its declaration in cublas_api.h and a table of the operands' shapes.
#pragma once

#include "model/cublas_call.hpp"

namespace cuvet::cublas {

// Every parameter of cuBLAS is an integer or a pointer, and so is passed as one word.
inline constexpr std::size_t max_parameters = 24;
using Words = std::array<std::uint64_t, max_parameters>;

class Routine {
 public:
  // Such as "cublasSscal_v2(cublasHandle_t handle, int n, ...)". It must live as long as the process.
  explicit Routine(std::string_view declaration);

  [[nodiscard]] std::string_view symbol() const { return symbol_; }
  // As the program spells it: "cublasSscal".
  [[nodiscard]] std::string_view name() const { return name_; }
  // The name that BLAS gives it, without precision or batching: "scal". Empty if the table does not have it.
  [[nodiscard]] std::string_view family() const { return family_; }

  [[nodiscard]] RoutineCall read(const Words& words) const;
  [[nodiscard]] Argument argument(std::string_view name, const Words& words) const { return at(find(name), words); }

 private:
  using Position = std::optional<std::size_t>;

  struct Parameter {
    std::string_view type, name;
    bool is_array = false;
    bool is_wide = false;  // of 64 bits
  };

  // An operand, with the positions of the parameters that complete it.
  struct Binding {
    Operand fixed;
    Position pointer = {}, type = {}, step = {}, stride = {}, selector = {};
    std::array<Position, 2> sizes = {}, other_sizes = {};
  };

  // Case does not matter: the header has both `strideA` and `stridex`, `Atype` and `xType`.
  [[nodiscard]] Position find(std::string_view name) const;
  [[nodiscard]] Argument at(Position position, const Words& words) const;
  // Null if the routine has no pointer of that name.
  Binding* add_operand(std::string_view name, Operand::Shape shape);
  [[nodiscard]] Operand complete(const Binding& binding, const Words& words) const;

  std::string_view symbol_, family_;
  std::string name_;
  std::vector<Parameter> parameters_;
  std::vector<Binding> bindings_;
  Position batch_;
  std::vector<Position> sizes_;
  std::vector<std::pair<Position, std::int64_t>> enumerators_;  // each with its highest value
};

}  // namespace cuvet::cublas
