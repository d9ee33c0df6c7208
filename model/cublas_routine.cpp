#include "model/cublas_routine.hpp"

#include <stdexcept>

namespace cuvet::cublas {
namespace {

using Shape = Operand::Shape;
using Format = Element::Format;

// Sizes are the names of parameters: one for a vector, and a matrix's rows and columns.
struct OperandRow {
  std::string_view name = {}, sizes = {};
  std::string_view selector = {}, other_sizes = {};  // the sizes when that parameter is not 0: transposed, or right
  std::string_view optional_with = {};               // a scalar that programs set to 0 to leave the operand out
};

struct FamilyRow {
  std::string_view families;
  std::array<OperandRow, 3> operands;
};

// A row serves every precision, and the Ex, batched, strided and 64-bit forms. A matrix with no sizes is a band.
constexpr FamilyRow family_rows[] = {
    {"amax amin asum nrm2 scal", {{{"x", "n"}}}},
    {"axpy copy dot dotc dotu rot rotm swap", {{{"x", "n"}, {"y", "n"}}}},

    {"gemv", {{{"A", "m n"}, {"x", "n", "trans", "m"}, {"y", "m", "trans", "n"}}}},
    {"gbmv", {{{"A"}, {"x", "n", "trans", "m"}, {"y", "m", "trans", "n"}}}},
    {"symv hemv syr2 her2", {{{"A", "n n"}, {"x", "n"}, {"y", "n"}}}},
    {"sbmv hbmv", {{{"A"}, {"x", "n"}, {"y", "n"}}}},
    {"spmv hpmv spr2 hpr2", {{{"AP", "n"}, {"x", "n"}, {"y", "n"}}}},
    {"trmv trsv syr her", {{{"A", "n n"}, {"x", "n"}}}},
    {"tbmv tbsv", {{{"A"}, {"x", "n"}}}},
    {"tpmv tpsv spr hpr", {{{"AP", "n"}, {"x", "n"}}}},
    {"ger geru gerc", {{{"A", "m n"}, {"x", "m"}, {"y", "n"}}}},

    {"gemm", {{{"A", "m k", "transa", "k m"}, {"B", "k n", "transb", "n k"}, {"C", "m n"}}}},
    {"symm hemm trmm", {{{"A", "m m", "side", "n n"}, {"B", "m n"}, {"C", "m n"}}}},
    {"syrk herk", {{{"A", "n k", "trans", "k n"}, {"C", "n n"}}}},
    {"syr2k her2k syrkx herkx", {{{"A", "n k", "trans", "k n"}, {"B", "n k", "trans", "k n"}, {"C", "n n"}}}},
    {"trsm", {{{"A", "m m", "side", "n n"}, {"B", "m n"}}}},

    {"geam", {{{"A", "m n", "transa", "n m", "alpha"}, {"B", "m n", "transb", "n m", "beta"}, {"C", "m n"}}}},
    {"dgmm", {{{"A", "m n"}, {"x", "m", "mode", "n"}, {"C", "m n"}}}},
    {"getrf", {{{"A", "n n"}}}},
    {"getri", {{{"A", "n n"}, {"C", "n n"}}}},
    {"getrs", {{{"A", "n n"}, {"B", "n nrhs"}}}},
};

struct ElementRow {
  std::int64_t data_type;  // a cudaDataType
  Element element;
};

constexpr ElementRow element_rows[] = {
    {0, {"float", 4, Format::ieee}},
    {1, {"double", 8, Format::ieee}},
    {2, {"__half", 2, Format::half}},
    {3, {"int8_t", 1, Format::integer}},
    {4, {"cuComplex", 8, Format::ieee, true}},
    {5, {"cuDoubleComplex", 16, Format::ieee, true}},
    {6, {"__half2", 4, Format::half, true}},
    {7, {"char2", 2, Format::integer, true}},
    {8, {"uint8_t", 1}},
    {10, {"int", 4, Format::integer}},
    {14, {"__nv_bfloat16", 2, Format::bfloat}},
    {15, {"__nv_bfloat162", 4, Format::bfloat, true}},
    {24, {"int64_t", 8, Format::integer}},
};

Element element_where(auto is_wanted) {
  const ElementRow* row = std::ranges::find_if(element_rows, is_wanted);
  return row != std::end(element_rows) ? row->element : Element();
}

Element element_numbered(std::int64_t data_type) {
  return element_where([=](const ElementRow& row) { return row.data_type == data_type; });
}

// "const float*" gives float.
Element pointee(std::string_view type) {
  if (type.starts_with("const ")) type.remove_prefix(6);
  return element_where([name = type.substr(0, type.find('*'))](const auto& row) { return row.element.name == name; });
}

// The type of alpha and beta under a cublasComputeType_t.
Element scale_type(std::int64_t compute_type, bool is_complex) {
  switch (compute_type) {
    case 64:
    case 65: return pointee("__half");
    case 68:
    case 69:
    case 74:
    case 75:
    case 77:
    case 78: return pointee(is_complex ? "cuComplex" : "float");
    case 70:
    case 71:
    case 79: return pointee(is_complex ? "cuDoubleComplex" : "double");
    case 72:
    case 73: return pointee("int");
    default: return {};
  }
}

// The row of "cublasCgemm3mStridedBatched_64", and "gemm".
std::pair<const FamilyRow*, std::string_view> family_of(std::string_view symbol) {
  for (const std::string_view form : {"_64", "_v2", "Ex", "Batched", "Strided", "3m"}) {
    if (symbol.ends_with(form)) symbol.remove_suffix(form.size());
  }
  const std::string stem = lower_case(symbol);
  for (const FamilyRow& row : family_rows) {
    for (const std::string_view family : split(row.families, ' ')) {
      if (stem.ends_with(family)) return {&row, family};
    }
  }
  return {};
}

}  // namespace

std::uint64_t Operand::span() const {
  if (rows.value <= 0 || columns.value <= 0) return 0;
  const auto height = static_cast<std::uint64_t>(rows.value), width = static_cast<std::uint64_t>(columns.value);
  // A vector with a negative increment is walked backwards, over the same elements.
  const auto raw_step = static_cast<std::uint64_t>(step.value), distance = step.value < 0 ? 0 - raw_step : raw_step;
  switch (shape) {
    case Shape::vector: return saturating_add(saturating_multiply(height - 1, distance), 1);
    case Shape::matrix: return saturating_add(saturating_multiply(width - 1, distance), height);
    case Shape::packed: return saturating_multiply(height, height + 1) / 2;
    default: return 1;
  }
}

const Operand* RoutineCall::operand(std::string_view name) const {
  for (const Operand& candidate : operands()) {
    if (candidate.name == name) return &candidate;
  }
  return nullptr;
}

Routine::Routine(std::string_view declaration)
    : symbol_(declaration.substr(0, declaration.find('('))), name_(replace_all(symbol_, "_v2", "")) {
  for (std::string_view words : split(declaration.substr(symbol_.size() + 1), ',')) {
    const bool is_array = contains(words, "[");
    words = trim(words.substr(0, words.find_first_of("[)")));
    const std::size_t name = words.find_last_of(" *") + 1;
    const std::string_view type = trim(words.substr(0, name));
    parameters_.push_back({type, words.substr(name), is_array, type == "int64_t" || type == "long long int"});
  }
  if (parameters_.size() > max_parameters) throw std::length_error(text("{} has too many parameters", symbol_));

  const auto [row, family] = family_of(symbol_);
  if (row == nullptr) return;
  family_ = family;
  batch_ = find("batchCount") ? find("batchCount") : find("batchSize");
  for (const std::string_view size : {"m", "n", "k", "nrhs", "batchCount", "batchSize"}) {
    // A band's k counts its diagonals beside the main one, and may be 0.
    const bool is_band = size == "k" && row->operands[0].sizes.empty();
    if (find(size) && !is_band) sizes_.push_back(find(size));
  }
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    const std::string_view type = parameters_[i].type;
    if (type == "cublasOperation_t" || type == "cublasFillMode_t") enumerators_.emplace_back(i, 2);
    if (type == "cublasSideMode_t" || type == "cublasDiagType_t") enumerators_.emplace_back(i, 1);
  }

  const auto positions = [this](std::string_view sizes) {
    const std::size_t blank = sizes.find(' ');
    return std::array{find(sizes.substr(0, blank)), blank != sizes.npos ? find(sizes.substr(blank + 1)) : Position()};
  };
  for (const OperandRow& operand : row->operands) {
    if (operand.name.empty()) break;
    const Shape shape = operand.name == "AP"           ? Shape::packed
                        : operand.sizes.empty()        ? Shape::band
                        : contains(operand.sizes, " ") ? Shape::matrix
                                                       : Shape::vector;
    Binding* binding = add_operand(operand.name, shape);
    if (binding == nullptr) throw std::logic_error(text("{} has no operand {}", symbol_, operand.name));
    binding->sizes = positions(operand.sizes);
    binding->selector = find(operand.selector);
    binding->other_sizes = positions(operand.other_sizes);
    binding->step = find(text("{}{}", shape == Shape::vector ? "inc" : "ld", operand.name));
    binding->stride = find(text("stride{}", operand.name));
    binding->fixed.is_optional = !operand.optional_with.empty();
    if (!binding->fixed.is_written)
      binding->fixed.factor = binding->fixed.is_optional ? operand.optional_with : "alpha";
  }
  for (const std::string_view scalar : {"alpha", "beta", "result"}) {
    Binding* binding = add_operand(scalar, Shape::scalar);
    if (binding != nullptr && !binding->type) binding->type = find("computeType");
  }
  if (family != "rot") return;
  for (const std::string_view scalar : {"c", "s"}) add_operand(scalar, Shape::scalar)->type = find("csType");
}

Routine::Position Routine::find(std::string_view name) const {
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (std::ranges::equal(parameters_[i].name, name, [](char a, char b) { return (a | ' ') == (b | ' '); })) return i;
  }
  return {};
}

Argument Routine::at(Position position, const Words& words) const {
  if (!position) return {};
  const Parameter& parameter = parameters_[*position];
  // The upper half of a narrow argument's word holds anything.
  const std::uint64_t word = words[*position];
  return {parameter.name, parameter.is_wide ? static_cast<std::int64_t>(word) : static_cast<std::int32_t>(word)};
}

Routine::Binding* Routine::add_operand(std::string_view name, Shape shape) {
  const Position pointer = find(name) ? find(name) : find(text("{}array", name));
  if (!pointer) return nullptr;
  const Parameter& parameter = parameters_[*pointer];
  const Operand fixed{.name = parameter.name,
                      .shape = shape,
                      .element = pointee(parameter.type),
                      .is_written = !parameter.type.starts_with("const "),
                      .is_array_of_pointers = parameter.is_array};
  return &bindings_.emplace_back(Binding{fixed, pointer, find(text("{}type", name))});
}

Operand Routine::complete(const Binding& binding, const Words& words) const {
  Operand operand = binding.fixed;
  operand.address = Address{words[binding.pointer.value_or(0)]};
  const Argument selector = at(binding.selector, words);
  const auto& [rows, columns] = binding.selector && selector.value != 0 ? binding.other_sizes : binding.sizes;
  operand.rows = at(rows, words);
  operand.columns = at(columns, words);
  operand.step = at(binding.step, words);
  if (binding.stride) operand.stride = at(binding.stride, words);
  if (operand.shape == Shape::matrix && selector.name.starts_with("trans")) operand.operation = selector;
  return operand;
}

RoutineCall Routine::read(const Words& words) const {
  RoutineCall call{.batch = at(batch_, words)};
  for (const Binding& binding : bindings_) {
    Operand& operand = call.slots.at(call.count++) = complete(binding, words);
    if (!binding.type) continue;
    const Argument type = at(binding.type, words);
    operand.element = type.name == "computeType" ? scale_type(type.value, call.slots[0].element.is_complex)
                                                 : element_numbered(type.value);
  }
  for (const Position position : sizes_) {
    const Argument size = at(position, words);
    if (size.value < 0 && call.negative_size.name.empty()) call.negative_size = size;
    // With k = 0 a product still scales C.
    if (size.value <= 0 && !(size.value == 0 && size.name == "k")) call.does_nothing = true;
  }
  for (const auto& [position, highest] : enumerators_) {
    const Argument given = at(position, words);
    if ((given.value < 0 || given.value > highest) && call.unknown_enumerator.name.empty())
      call.unknown_enumerator = given;
  }
  // The routines of one vector return at once unless its increment is positive.
  const Operand& first = call.slots[0];
  if (first.shape == Shape::vector && call.operand("y") == nullptr && first.step.value <= 0) call.does_nothing = true;
  return call;
}

}  // namespace cuvet::cublas
