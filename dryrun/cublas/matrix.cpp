#include "dryrun/cublas/matrix.hpp"

#include <algorithm>

namespace cuvet::dryrun::blas {
namespace {

// A real factor must not turn an infinity into a NaN by way of its zero imaginary part.
Number times(Number a, Number b) {
  if (a.imag() == 0 && b.imag() == 0) return a.real() * b.real();
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

bool is_real(const Matrix& a) {
  return std::ranges::all_of(a.values, [](Number value) { return value.imag() == 0; });
}

// Several times as fast as the complex product.
Matrix real_product(const Matrix& a, const Matrix& b) {
  std::vector<double> left(a.values.size()), sums(a.rows);
  std::ranges::transform(a.values, left.begin(), [](Number value) { return value.real(); });
  Matrix product{a.rows, b.columns};
  for (std::size_t column = 0; column < b.columns; ++column) {
    std::ranges::fill(sums, 0);
    double* const sum = sums.data();
    for (std::size_t inner = 0; inner < a.columns; ++inner) {
      const double factor = b(inner, column).real();
      const double* const values = left.data() + inner * a.rows;
      for (std::size_t row = 0; row < a.rows; ++row) sum[row] += values[row] * factor;
    }
    for (std::size_t row = 0; row < a.rows; ++row) product(row, column) = sum[row];
  }
  return product;
}

}  // namespace

Matrix operator+(Matrix a, const Matrix& b) {
  for (std::size_t i = 0; i < a.values.size(); ++i) a.values[i] += b.values[i];
  return a;
}

Matrix operator*(Number factor, Matrix a) {
  for (Number& value : a.values) value = times(factor, value);
  return a;
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  if (is_real(a) && is_real(b)) return real_product(a, b);
  Matrix product{a.rows, b.columns};
  for (std::size_t column = 0; column < b.columns; ++column) {
    for (std::size_t inner = 0; inner < a.columns; ++inner) {
      for (std::size_t row = 0; row < a.rows; ++row) product(row, column) += times(a(row, inner), b(inner, column));
    }
  }
  return product;
}

Matrix transposed(const Matrix& a, bool conjugates) {
  return tabulate(a.columns, a.rows, [&](auto i, auto j) { return conjugates ? std::conj(a(j, i)) : a(j, i); });
}

Matrix solve(const Matrix& triangle, bool is_upper, Matrix b) {
  for (std::size_t column = 0; column < b.columns; ++column) {
    for (std::size_t step = 0; step < b.rows; ++step) {
      const std::size_t pivot = is_upper ? b.rows - 1 - step : step;
      const Number solved = b(pivot, column) /= triangle(pivot, pivot);
      for (std::size_t row = is_upper ? 0 : pivot + 1; row < (is_upper ? pivot : b.rows); ++row)
        b(row, column) -= times(triangle(row, pivot), solved);
    }
  }
  return b;
}

}  // namespace cuvet::dryrun::blas
