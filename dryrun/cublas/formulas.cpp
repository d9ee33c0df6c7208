#include "dryrun/cublas/formulas.hpp"

namespace cuvet::dryrun::blas {
namespace {

using Part = Operands::Part;

// Values of cublasOperation_t. The next one also conjugates.
constexpr std::int64_t as_it_is = 0, transposition = 1;

Matrix operated(Matrix a, std::int64_t operation) {
  return operation == as_it_is ? std::move(a) : transposed(a, operation != transposition);
}

Matrix input(const Operands& o, std::string_view name) { return o.load_unless_zero(name, "alpha"); }
Part stored_part(const Operands& o) { return static_cast<Part>(o.option("uplo")); }
bool is_on_the_left(const Operands& o) { return o.option("side") == 0; }

// `output` = alpha * `product` + beta * `output`
void accumulate(const Operands& o, std::string_view output, Matrix product, Part part = Part::all) {
  o.store(output, o.scalar("alpha") * std::move(product) + o.scalar("beta") * o.load_unless_zero(output, "beta"), part);
}

Matrix with_real_diagonal(Matrix a, bool is_hermitian) {
  for (std::size_t i = 0; is_hermitian && i < a.rows; ++i) a(i, i).imag(0);
  return a;
}

// A, of which one triangle is stored.
Matrix symmetric(const Operands& o, bool is_hermitian) {
  const Matrix a = with_real_diagonal(input(o, "A"), is_hermitian), mirror = transposed(a, is_hermitian);
  const bool is_upper = stored_part(o) == Part::upper;
  return tabulate(a.rows, a.rows, [&](auto i, auto j) { return (i <= j) == is_upper ? a(i, j) : mirror(i, j); });
}

// op(A) for a triangular A.
Matrix triangular(const Operands& o) {
  const Matrix a = o.load("A");
  const bool is_upper = stored_part(o) == Part::upper, has_unit_diagonal = o.option("diag") != 0;
  const auto element = [&](std::size_t i, std::size_t j) {
    return i == j ? (has_unit_diagonal ? 1 : a(i, j)) : (i < j) == is_upper ? a(i, j) : 0;
  };
  return operated(tabulate(a.rows, a.rows, element), o.option("trans"));
}

bool is_upper_once_operated(const Operands& o) {
  return (stored_part(o) == Part::upper) == (o.option("trans") == as_it_is);
}

// Level 1.

double magnitude(Number value) { return std::abs(value.real()) + std::abs(value.imag()); }

template <bool largest>
void index_of_extreme(Operands& o) {
  const Matrix x = o.load("x");
  const auto first = std::ranges::min_element(x.values, {}, [](Number v) { return (largest ? -1 : 1) * magnitude(v); });
  o.store_result(static_cast<double>(first - x.values.begin() + 1));
}

void asum(Operands& o) {
  double sum = 0;
  for (const Matrix x = o.load("x"); const Number value : x.values) sum += magnitude(value);
  o.store_result(sum);
}

void nrm2(Operands& o) {
  long double sum = 0;  // whose range holds the square of any double
  for (const Matrix x = o.load("x"); const Number value : x.values) sum += std::norm(std::complex<long double>(value));
  o.store_result(static_cast<double>(std::sqrt(sum)));
}

template <bool conjugates>
void dot(Operands& o) {
  o.store_result((transposed(o.load("x"), conjugates) * o.load("y"))(0, 0));
}

void axpy(Operands& o) { o.store("y", o.scalar("alpha") * input(o, "x") + o.load("y")); }
void copy_vector(Operands& o) { o.store("y", o.load("x")); }
void scal(Operands& o) { o.store("x", o.scalar("alpha") * o.load("x")); }

void swap_vectors(Operands& o) {
  const Matrix x = o.load("x");
  o.store("x", o.load("y"));
  o.store("y", x);
}

void rot(Operands& o) {
  const Matrix x = o.load("x"), y = o.load("y");
  o.store("x", o.scalar("c") * x + o.scalar("s") * y);
  o.store("y", o.scalar("c") * y + -std::conj(o.scalar("s")) * x);
}

// Level 2.

void gemv(Operands& o) { accumulate(o, "y", operated(input(o, "A"), o.option("trans")) * input(o, "x")); }

template <bool is_hermitian>
void symv(Operands& o) {
  accumulate(o, "y", symmetric(o, is_hermitian) * input(o, "x"));
}

void trmv(Operands& o) { o.store("x", triangular(o) * o.load("x")); }
void trsv(Operands& o) { o.store("x", solve(triangular(o), is_upper_once_operated(o), o.load("x"))); }

template <bool conjugates>
void ger(Operands& o) {
  o.store("A", o.scalar("alpha") * input(o, "x") * transposed(input(o, "y"), conjugates) + o.load("A"));
}

// With a y, the update is of rank 2.
template <bool is_hermitian>
void syr(Operands& o) {
  const bool has_y = o.call.operand("y") != nullptr;
  Matrix update = o.scalar("alpha") * input(o, "x") * transposed(input(o, has_y ? "y" : "x"), is_hermitian);
  if (has_y) update = transposed(update, is_hermitian) + update;
  o.store("A", with_real_diagonal(update + o.load("A"), is_hermitian), stored_part(o));
}

// Level 3.

void gemm(Operands& o) {
  accumulate(o, "C", operated(input(o, "A"), o.option("transa")) * operated(input(o, "B"), o.option("transb")));
}

template <bool is_hermitian>
void symm(Operands& o) {
  const Matrix a = symmetric(o, is_hermitian), b = input(o, "B");
  accumulate(o, "C", is_on_the_left(o) ? a * b : b * a);
}

template <bool is_hermitian, bool is_rank_2k>
void syrk(Operands& o) {
  const Matrix a = input(o, "A"), b = o.call.operand("B") != nullptr ? input(o, "B") : a;
  Matrix update = o.scalar("alpha") *
                  (o.option("trans") == as_it_is ? a * transposed(b, is_hermitian) : transposed(a, is_hermitian) * b);
  if (is_rank_2k) update = transposed(update, is_hermitian) + update;
  const Matrix sum = update + o.scalar("beta") * o.load_unless_zero("C", "beta");
  o.store("C", with_real_diagonal(sum, is_hermitian), stored_part(o));
}

void trmm(Operands& o) {
  const Matrix b = o.scalar("alpha") * input(o, "B");
  o.store("C", o.scalar("alpha") == 0.0 ? b : is_on_the_left(o) ? triangular(o) * b : b * triangular(o));
}

void trsm(Operands& o) {
  const Matrix b = o.scalar("alpha") * input(o, "B");
  if (o.scalar("alpha") == 0.0) return o.store("B", b);
  const bool is_upper = is_upper_once_operated(o);
  o.store("B", is_on_the_left(o)
                   ? solve(triangular(o), is_upper, b)
                   : transposed(solve(transposed(triangular(o), false), !is_upper, transposed(b, false)), false));
}

void geam(Operands& o) {
  o.store("C", o.scalar("alpha") * operated(input(o, "A"), o.option("transa")) +
                   o.scalar("beta") * operated(o.load_unless_zero("B", "beta"), o.option("transb")));
}

void dgmm(Operands& o) {
  const Matrix a = o.load("A"), x = o.load("x");
  const bool scales_rows = o.option("mode") == 0;
  o.store("C", tabulate(a.rows, a.columns, [&](auto i, auto j) { return a(i, j) * x(scales_rows ? i : j, 0); }));
}

constexpr std::pair<std::string_view, Formula> formulas[] = {
    {"amax", index_of_extreme<true>},
    {"amin", index_of_extreme<false>},
    {"asum", asum},
    {"nrm2", nrm2},
    {"dot", dot<false>},
    {"dotu", dot<false>},
    {"dotc", dot<true>},
    {"axpy", axpy},
    {"copy", copy_vector},
    {"scal", scal},
    {"swap", swap_vectors},
    {"rot", rot},
    {"gemv", gemv},
    {"symv", symv<false>},
    {"hemv", symv<true>},
    {"trmv", trmv},
    {"trsv", trsv},
    {"ger", ger<false>},
    {"geru", ger<false>},
    {"gerc", ger<true>},
    {"syr", syr<false>},
    {"syr2", syr<false>},
    {"her", syr<true>},
    {"her2", syr<true>},
    {"gemm", gemm},
    {"symm", symm<false>},
    {"hemm", symm<true>},
    {"syrk", syrk<false, false>},
    {"syrkx", syrk<false, false>},
    {"syr2k", syrk<false, true>},
    {"herk", syrk<true, false>},
    {"herkx", syrk<true, false>},
    {"her2k", syrk<true, true>},
    {"trmm", trmm},
    {"trsm", trsm},
    {"geam", geam},
    {"dgmm", dgmm},
};

}  // namespace

Formula formula_of(std::string_view family) {
  const auto* found = std::ranges::find(formulas, family, [](const auto& row) { return row.first; });
  return found != std::end(formulas) ? found->second : nullptr;
}

}  // namespace cuvet::dryrun::blas
