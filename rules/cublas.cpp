#include "rules/cublas.hpp"

namespace cuvet::rules {
namespace {

using cublas::Argument;
using cublas::Operand;
using cublas::RoutineCall;
using OperandShape = Operand::Shape;

std::string signed_number(std::int64_t value) {
  return value < 0 ? "-" + number(0 - static_cast<std::uint64_t>(value)) : number(static_cast<std::uint64_t>(value));
}

std::string spelled(const Argument& argument) { return text("{} = {}", argument.name, signed_number(argument.value)); }

std::string_view verb_of(const Operand& operand) {
  return operand.is_written && !operand.is_array_of_pointers ? "writes" : "reads";
}

// The bytes that a call uses before an operand's pointer, and from it on. Only a negative stride goes before.
struct Reach {
  Bytes before = 0, after = 0;
};

Reach reach_of(const Operand& operand, const RoutineCall& call) {
  const auto members = static_cast<std::uint64_t>(call.batch.value);
  if (operand.is_array_of_pointers) return {0, saturating_multiply(members, sizeof(Address))};
  const auto stride = static_cast<std::uint64_t>(operand.stride.value);
  const bool is_backwards = operand.stride.value < 0;
  const std::uint64_t last = saturating_multiply(members - 1, is_backwards ? 0 - stride : stride);
  return {saturating_multiply(is_backwards ? last : 0, operand.element.size),
          saturating_multiply(saturating_add(operand.span(), is_backwards ? 0 : last), operand.element.size)};
}

// "A has m = 4 rows and n = 6 columns"
std::string matrix_shape(const Operand& matrix) {
  const bool is_transposed = !matrix.operation.name.empty() && matrix.operation.value != 0;
  return text("{} has {} rows and {} columns{}", matrix.name, spelled(matrix.rows), spelled(matrix.columns),
              is_transposed ? text(" before {} transposes it", matrix.operation.name) : "");
}

std::vector<std::string> arithmetic_of(const Operand& operand, const RoutineCall& call) {
  if (operand.is_array_of_pointers) return {text("{} holds {} pointers", operand.name, spelled(call.batch))};
  const std::string span = counted(operand.span(), "element"), rows = signed_number(operand.rows.value);
  std::vector<std::string> lines;
  if (operand.shape == OperandShape::matrix) {
    lines.push_back(text("{}: with {} it spans ({} - 1) * {} + {} = {}", matrix_shape(operand), spelled(operand.step),
                         signed_number(operand.columns.value), signed_number(operand.step.value), rows, span));
  } else if (operand.shape == OperandShape::packed) {
    lines.push_back(text("{} is a triangle of {} rows, which has {}", operand.name, spelled(operand.rows), span));
  } else if (operand.shape == OperandShape::vector) {
    lines.push_back(text("{} has {} elements{}", operand.name, spelled(operand.rows),
                         operand.step.value == 1 ? "" : text(": with {} it spans {}", spelled(operand.step), span)));
  }
  if (!operand.stride.name.empty() && call.batch.value > 1)
    lines.push_back(text("there are {} of it, {} elements apart", spelled(call.batch), spelled(operand.stride)));
  return lines;
}

// Empty unless the leading dimension is that of a row-major array.
std::string row_major_advice(const Operand& matrix) {
  if (matrix.shape != OperandShape::matrix || matrix.step.value != matrix.columns.value ||
      matrix.rows.value == matrix.columns.value)
    return {};
  return text(
      "{} is the number of columns, as in a row-major array, but cuBLAS is column-major: pass {}. To cuBLAS a "
      "row-major matrix is its transpose, so for one of those swap the sizes too",
      matrix.step.name, spelled({matrix.step.name, matrix.rows.value}));
}

// Names the one argument that would make the operand fit in `room` bytes, if there is one.
std::string extent_advice(const Operand& operand, const RoutineCall& call, Bytes room) {
  const Bytes needed = reach_of(operand, call).after;
  std::string enlarge = text("check the sizes, or give {} at least {}", operand.name, bytes(needed));
  if (operand.is_array_of_pointers) return enlarge;
  const auto fits_with = [&](Argument Operand::*which, std::int64_t value) {
    Operand changed = operand;
    (changed.*which).value = value;
    return reach_of(changed, call).after <= room;
  };
  const auto size = static_cast<std::int64_t>(operand.element.size);
  const auto is_in_bytes = [&](Argument Operand::*which, std::int64_t least) {
    const Argument& given = operand.*which;
    return !given.name.empty() && given.value % size == 0 && given.value / size >= least &&
           fits_with(which, given.value / size);
  };
  const auto count_elements = [&](const Argument& given) {
    return text("{} counts elements, not bytes: {} would fit", given.name, spelled({given.name, given.value / size}));
  };

  const bool is_matrix = operand.shape == OperandShape::matrix;
  const std::int64_t dense_step = is_matrix ? operand.rows.value : 1;
  const bool fits_dense = operand.step.value > dense_step && fits_with(&Operand::step, dense_step);
  if (fits_dense && !row_major_advice(operand).empty()) return row_major_advice(operand);
  if (is_in_bytes(&Operand::step, dense_step)) return count_elements(operand.step);
  if (is_in_bytes(&Operand::stride, static_cast<std::int64_t>(operand.span()))) return count_elements(operand.stride);
  if (operand.shape == OperandShape::vector && static_cast<Bytes>(operand.rows.value) == room &&
      is_in_bytes(&Operand::rows, 1))
    return count_elements(operand.rows);
  if (fits_dense) {
    return text("{} is the distance from one {} to the next: without gaps, {} would fit", operand.step.name,
                is_matrix ? "column" : "element", spelled({operand.step.name, dense_step}));
  }
  if (needed == 2 * room)
    return text("it needs twice the buffer: check that its elements are {}", operand.element.name);
  if (!operand.stride.name.empty() && saturating_multiply(operand.span(), operand.element.size) <= room) {
    return text("check {} and {}, or give {} at least {}; a stride of 0 shares it among the batch", call.batch.name,
                operand.stride.name, operand.name, bytes(needed));
  }
  return enlarge;
}

Finding about_operand(Rule rule, const Operand& operand, const RoutineCall& call, std::string_view what) {
  return {rule, Level::error, call.call.stack,
          text("{} {} {} {}", call.call.name, verb_of(operand), what, operand.name)};
}

std::optional<OperandFinding> operand_overflow(const Operand& operand, const RoutineCall& call,
                                               const Allocation& buffer, const Evidence& evidence) {
  // A graph may give one address several sizes, and a registered range may go on in its neighbour.
  if (buffer.kind == Allocation::Kind::graph || buffer.kind == Allocation::Kind::registered) return {};
  const Memory& memory = evidence.model.memory;
  const Reach reach = reach_of(operand, call);
  const Bytes room = memory.room(buffer, operand.address);
  const Address start =
      reach.before != 0 ? memory.extent_holding(operand.address).value_or(Memory::Extent()).start : buffer.start;
  const Bytes offset = operand.address - start;
  if (reach.after <= room && reach.before <= offset) return {};

  const bool is_past = reach.after > room;
  Finding finding = about_operand(Rule::buffer_overflow, operand, call,
                                  is_past ? bytes(reach.after - room) + " past the end of"
                                          : bytes(reach.before - offset) + " before the buffer of");
  finding.details = arithmetic_of(operand, call);
  const std::string place = evidence.locate(operand.address, call.call.stack, finding);
  const Bytes unit = operand.is_array_of_pointers ? sizeof(Address) : operand.element.size;
  finding.details.push_back(text("{} is {}, with room for {}", operand.name, place,
                                 operand.is_array_of_pointers
                                     ? counted(room / unit, "pointer")
                                     : text("{} of {}", counted(room / unit, "element"), operand.element.name)));
  finding.help = is_past ? extent_advice(operand, call, room)
                         : text("with a negative {}, pass the last member of the batch", operand.stride.name);
  return OperandFinding{std::move(finding), nullptr, &buffer};
}

Finding host_operand(const Operand& operand, const RoutineCall& call, const Evidence& evidence) {
  Finding finding = about_operand(Rule::host_pointer, operand, call, "host memory through");
  const std::string place = evidence.locate(operand.address, call.call.stack, finding);
  finding.details.push_back(text("{} = {}, {}", operand.name, hex(operand.address), place));
  finding.help =
      evidence.model.memory.find_host_symbol(operand.address) != nullptr
          ? "in host code a device variable's name is only a stand-in: get its address from cudaGetSymbolAddress"
      : operand.shape == OperandShape::scalar
          ? text(
                "the handle is in CUBLAS_POINTER_MODE_DEVICE: keep {} in device memory, or set the mode back to "
                "CUBLAS_POINTER_MODE_HOST",
                operand.name)
      : operand.is_array_of_pointers
          ? "the array of pointers must itself be in device memory: upload it, or use the StridedBatched routine"
          : "cuBLAS works on device memory: pass memory from cudaMalloc or cudaMallocManaged, with the data copied in";
  if (evidence.world.device_reaches_host()) {
    finding.level = Level::warning;
    finding.notes.push_back({"this machine lets kernels use host memory (HMM or ATS); on most others the call faults"});
  }
  return finding;
}

std::optional<OperandFinding> judge_host_scalar(const Operand& scalar, const RoutineCall& call,
                                                const Evidence& evidence) {
  const Allocation* buffer = evidence.model.memory.find(scalar.address);
  if (buffer == nullptr || !buffer->is_private()) return {};
  Finding finding = about_operand(Rule::device_pointer_on_host, scalar, call, "device memory on the host, through");
  const std::string place = evidence.locate(scalar.address, call.call.stack, finding);
  finding.details.push_back(text("{} = {}, {}", scalar.name, hex(scalar.address), place));
  finding.help = text(
      "the handle is in CUBLAS_POINTER_MODE_HOST: pass a host variable as {}, or call cublasSetPointerMode with "
      "CUBLAS_POINTER_MODE_DEVICE",
      scalar.name);
  // dot copies its result, and the driver carries out a copy whose direction is wrong. The other routines crash.
  if (scalar.is_written && call.operand("y") != nullptr) {
    finding.level = Level::warning;
    finding.message = text("{} is given device memory for a {} on the host", call.call.name, scalar.name);
    finding.notes.push_back({"this routine has been seen to work all the same, which cuBLAS does not promise"});
  }
  return OperandFinding{std::move(finding)};
}

std::optional<OperandFinding> judge_operand(const Operand& operand, const RoutineCall& call, const Evidence& evidence) {
  if (operand.shape == OperandShape::scalar && !call.scalars_on_device)
    return judge_host_scalar(operand, call, evidence);
  const Address address = operand.address;
  if (const Allocation* buffer = evidence.model.memory.find(address))
    return operand_overflow(operand, call, *buffer, evidence);

  if (const Freed* freed = evidence.freed_at(address)) {
    Finding finding = about_operand(Rule::dangling_pointer, operand, call, "freed memory through");
    finding.details.push_back(
        text("{} = {}, which was in {}", operand.name, hex(address), evidence.describe(freed->allocation)));
    finding.help = "free the buffer after its last use";
    note_origin(finding, *freed);
    return OperandFinding{std::move(finding), freed};
  }
  // Memory that no hook saw being allocated has no known end.
  if (evidence.allocation_at(address)) return {};
  if (evidence.is_pageable(address)) return OperandFinding{host_operand(operand, call, evidence)};
  // The driver reserves address space for memory that it tells nobody of, such as the heap of a kernel's malloc.
  if (evidence.world.mapping(address) != Mapping::none) return {};
  const bool is_null = raw(address) == 0;
  Finding finding = about_operand(Rule::invalid_pointer, operand, call,
                                  is_null ? "through a null pointer," : "through a wild pointer,");
  finding.details.push_back(is_null ? text("{} is null", operand.name)
                                    : text("{} = {}, which is in no allocation", operand.name, hex(address)));
  finding.help = "allocate it first; a helper that calls cudaMalloc must take the pointer by reference";
  return OperandFinding{std::move(finding)};
}

// An operand that is multiplied by zero is not read.
bool may_be_unused(const Operand& operand, const RoutineCall& call, const Evidence& evidence) {
  const Operand* factor = call.operand(operand.factor);
  if (factor == nullptr) return false;
  const Blob value = call.scalars_on_device ? Blob() : evidence.world.read(factor->address, factor->element.size);
  if (value.empty()) return operand.is_optional || raw(operand.address) == 0;
  return std::ranges::all_of(value, [](std::uint8_t byte) { return byte == 0; });
}

}  // namespace

std::vector<OperandFinding> cublas_operands(const RoutineCall& call, const Evidence& evidence) {
  std::vector<OperandFinding> findings;
  if (call.does_nothing) return findings;
  for (const Operand& operand : call.operands()) {
    // A program that leaves an operand out passes any pointer, and need not pay for a look at the address space.
    if (operand.span() == 0 || (operand.is_optional && may_be_unused(operand, call, evidence))) continue;
    std::optional<OperandFinding> found = judge_operand(operand, call, evidence);
    if (!found || may_be_unused(operand, call, evidence)) continue;
    const auto same = std::ranges::find(findings, found->finding.rule, [](auto& f) { return f.finding.rule; });
    if (same == findings.end()) {
      findings.push_back(std::move(*found));
    } else {
      std::ranges::move(found->finding.details, std::back_inserter(same->finding.details));
    }
  }
  return findings;
}

std::optional<Reason> cublas_refusal(const RoutineCall& call) {
  if (const Argument& given = call.unknown_enumerator; !given.name.empty()) {
    const bool is_letter = std::isalpha(static_cast<unsigned char>(given.value)) != 0 && given.value < 128;
    return Reason{{text("{} is none of its enumerators", spelled(given))},
                  is_letter ? "pass an enumerator such as CUBLAS_OP_N, not a letter as in Fortran's BLAS"
                            : "check the order of the arguments"};
  }
  if (const Argument& size = call.negative_size; !size.name.empty())
    return Reason{{text("{} is negative", spelled(size))}, "check the size for an int that has overflowed"};
  const bool has_matrix = call.slots[0].shape != OperandShape::vector;
  for (const Operand& operand : call.operands()) {
    if (operand.shape == OperandShape::scalar && raw(operand.address) == 0)
      return Reason{{text("{} is null", operand.name)}, "scalars are passed by address"};
    if (operand.is_optional && operand.operation.value != 0 && operand.address == call.operand("C")->address)
      return Reason{{text("{} is transposed, and is also C", operand.name)}, "transpose into another buffer"};
    if (operand.shape == OperandShape::vector && has_matrix && operand.step.value == 0)
      return Reason{{spelled(operand.step)}, "the increment of a vector without gaps is 1"};
    if (operand.shape != OperandShape::matrix || operand.step.value >= std::max<std::int64_t>(operand.rows.value, 1))
      continue;
    const std::string habit = row_major_advice(operand);
    return Reason{{text("{} is too small: {}", spelled(operand.step), matrix_shape(operand))},
                  !habit.empty()
                      ? habit
                      : text("{} is the distance from one column to the next, so at least the number of rows",
                             operand.step.name)};
  }
  return {};
}

}  // namespace cuvet::rules
