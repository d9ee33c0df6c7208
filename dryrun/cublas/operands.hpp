// Moves the operands of one call between the device's memory and matrices. The caller holds the device's lock.
#pragma once

#include <map>

#include "dryrun/cublas/matrix.hpp"
#include "dryrun/device/context.hpp"
#include "model/cublas_routine.hpp"

namespace cuvet::dryrun::blas {

// Between an element's bytes and its value.
Number decode(const std::byte* bytes, const cublas::Element& element);
void encode(Number value, const cublas::Element& element, std::byte* bytes);

struct Operands {
  const cublas::Routine& routine;
  cublas::Words words;
  cublas::RoutineCall call;
  CUcontext context = nullptr;
  // In CUBLAS_POINTER_MODE_HOST the call itself reads and writes the scalars.
  std::map<std::string_view, Number> host_scalars = {};
  std::uint64_t member = 0;  // of the batch

  // An enumerator, such as `uplo`.
  [[nodiscard]] std::int64_t option(std::string_view name) const { return routine.argument(name, words).value; }
  [[nodiscard]] const cublas::Operand& operator[](std::string_view name) const;

  // A vector is a matrix of one column. Each of these faults as a kernel would.
  [[nodiscard]] Matrix load(std::string_view name) const;
  [[nodiscard]] Number scalar(std::string_view name) const;
  // Zeros, without a look at the operand, if the scalar `factor` is zero.
  [[nodiscard]] Matrix load_unless_zero(std::string_view name, std::string_view factor) const;
  enum class Part : std::uint8_t { lower, upper, all };
  void store(std::string_view name, const Matrix& values, Part part = Part::all) const;
  void store_result(Number value);
};

}  // namespace cuvet::dryrun::blas
