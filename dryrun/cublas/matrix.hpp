// The arithmetic of the stand-in cuBLAS. Every operand is a dense matrix of double-precision complex numbers.
#pragma once

#include <complex>
#include <vector>

namespace cuvet::dryrun::blas {

using Number = std::complex<double>;

struct Matrix {
  std::size_t rows = 0, columns = 0;
  std::vector<Number> values = std::vector<Number>(rows * columns);  // column-major

  Number& operator()(std::size_t row, std::size_t column) { return values[column * rows + row]; }
  Number operator()(std::size_t row, std::size_t column) const { return values[column * rows + row]; }
};

// The matrix whose elements are `element(row, column)`.
Matrix tabulate(std::size_t rows, std::size_t columns, auto element) {
  Matrix result{rows, columns};
  for (std::size_t column = 0; column < columns; ++column) {
    for (std::size_t row = 0; row < rows; ++row) result(row, column) = element(row, column);
  }
  return result;
}

Matrix operator+(Matrix a, const Matrix& b);
Matrix operator*(Number factor, Matrix a);
Matrix operator*(const Matrix& a, const Matrix& b);
Matrix transposed(const Matrix& a, bool conjugates);
// The X for which `triangle` * X = `b`.
Matrix solve(const Matrix& triangle, bool is_upper, Matrix b);

}  // namespace cuvet::dryrun::blas
