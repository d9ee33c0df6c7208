#include "dryrun/cublas/operands.hpp"

#include <cstring>

#include "ptx/execute/formats.hpp"

namespace cuvet::dryrun::blas {
namespace {

using cublas::Element;
using cublas::Operand;

ptx::execute::Format short_format(const Element& element) {
  return element.format == Element::Format::half ? ptx::execute::f16_format : ptx::execute::bf16_format;
}

template <class T>
T read_as(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

double decode_real(const std::byte* bytes, const Element& element, Bytes size) {
  if (element.format == Element::Format::ieee) return size == 4 ? read_as<float>(bytes) : read_as<double>(bytes);
  if (element.format != Element::Format::integer)
    return ptx::execute::widen(read_as<std::uint16_t>(bytes), short_format(element));
  return size == 1 ? read_as<std::int8_t>(bytes) : read_as<std::int32_t>(bytes);
}

void encode_real(double value, const Element& element, Bytes size, std::byte* bytes) {
  const auto write = [&](auto converted) { std::memcpy(bytes, &converted, size); };
  if (element.format == Element::Format::ieee) return size == 4 ? write(static_cast<float>(value)) : write(value);
  if (element.format == Element::Format::integer) return write(std::llrint(value));
  write(ptx::execute::narrow(value, short_format(element)));
}

// The device's memory as a kernel of the context sees it.
class KernelView {
 public:
  explicit KernelView(CUcontext context) : context_(context) {}

  std::byte* at(CUdeviceptr address, Bytes size, Bytes alignment) {
    require(address % alignment == 0, CUDA_ERROR_MISALIGNED_ADDRESS);
    if (block_ == nullptr || !block_->holds(address)) {
      block_ = block_at(address);
      require(block_ != nullptr && block_->placement->access_from(context_) != CU_MEM_ACCESS_FLAGS_PROT_NONE,
              CUDA_ERROR_ILLEGAL_ADDRESS);
    }
    require(block_->holds(address + size - 1), CUDA_ERROR_ILLEGAL_ADDRESS);
    return block_->bytes.get() + (address - block_->start);
  }

 private:
  CUcontext context_;
  const Block* block_ = nullptr;
};

Matrix zeros_like(const Operand& operand) {
  return {static_cast<std::size_t>(operand.rows.value), static_cast<std::size_t>(operand.columns.value)};
}

// Calls `visit(bytes, row, column)` for each element of the batch's current member.
void for_each_element(const Operands& all, const Operand& operand, auto visit) {
  KernelView view(all.context);
  const Bytes size = operand.element.size;
  const auto rows = static_cast<std::size_t>(operand.rows.value), step = static_cast<std::size_t>(operand.step.value);
  CUdeviceptr start = raw(operand.address) + all.member * static_cast<Bytes>(operand.stride.value) * size;
  if (operand.is_array_of_pointers) start = read_as<CUdeviceptr>(view.at(start + all.member * 8, 8, 8));
  const bool is_vector = operand.shape == Operand::Shape::vector;
  if (is_vector && operand.step.value < 0) start -= (rows - 1) * step * size;
  for (std::size_t column = 0; column < static_cast<std::size_t>(operand.columns.value); ++column) {
    for (std::size_t row = 0; row < rows; ++row)
      visit(view.at(start + (is_vector ? row * step : column * step + row) * size, size, size), row, column);
  }
}

}  // namespace

Number decode(const std::byte* bytes, const Element& element) {
  if (!element.is_complex) return decode_real(bytes, element, element.size);
  const Bytes half = element.size / 2;
  return {decode_real(bytes, element, half), decode_real(bytes + half, element, half)};
}

void encode(Number value, const Element& element, std::byte* bytes) {
  const Bytes size = element.is_complex ? element.size / 2 : element.size;
  encode_real(value.real(), element, size, bytes);
  if (element.is_complex) encode_real(value.imag(), element, size, bytes + size);
}

const Operand& Operands::operator[](std::string_view name) const {
  const Operand* found = call.operand(name);
  return given(found != nullptr ? found : call.operand(text("{}array", name)));
}

Matrix Operands::load(std::string_view name) const {
  const Operand& operand = (*this)[name];
  Matrix matrix = zeros_like(operand);
  for_each_element(*this, operand, [&](const std::byte* bytes, std::size_t row, std::size_t column) {
    matrix(row, column) = decode(bytes, operand.element);
  });
  return matrix;
}

Number Operands::scalar(std::string_view name) const {
  return call.scalars_on_device ? load(name)(0, 0) : host_scalars.at(name);
}

Matrix Operands::load_unless_zero(std::string_view name, std::string_view factor) const {
  return scalar(factor) == 0.0 ? zeros_like((*this)[name]) : load(name);
}

void Operands::store(std::string_view name, const Matrix& values, Part part) const {
  const Operand& operand = (*this)[name];
  for_each_element(*this, operand, [&](std::byte* bytes, std::size_t row, std::size_t column) {
    if (part == Part::all || (part == Part::upper ? row <= column : row >= column))
      encode(values(row, column), operand.element, bytes);
  });
}

void Operands::store_result(Number value) {
  if (call.scalars_on_device) return store("result", {1, 1, {value}});
  host_scalars["result"] = value;
}

}  // namespace cuvet::dryrun::blas
