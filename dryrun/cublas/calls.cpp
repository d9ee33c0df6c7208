#include "dryrun/cublas/calls.hpp"

#include <cublas_v2.h>

#include "dryrun/cublas/formulas.hpp"
#include "dryrun/device/work.hpp"
#include "dryrun/runtime/runtime.hpp"

// What a cublasHandle_t points to.
struct cublasContext : cuvet::dryrun::Handled<cublasContext> {
  // cuBLASLt accepts a cuBLAS handle as its own, and must find one that is not initialised.
  std::array<std::byte, 4096> zeros = {};
  std::map<std::string, std::uint64_t> settings;  // by the X of cublasSetX and cublasGetX
};

namespace cuvet::dryrun::blas {
namespace {

using cublas::Routine;
using cublas::Words;
using Shape = cublas::Operand::Shape;

const Routine& routine_declared(const char* declaration) {
  const std::lock_guard lock(device_mutex());
  return immortal<std::map<const char*, Routine>>().try_emplace(declaration, declaration).first->second;
}

template <class T>
T* pointer_in(std::uint64_t word) {
  return reinterpret_cast<T*>(word);
}

bool is_valid(const cublas::RoutineCall& call) {
  if (!call.unknown_enumerator.name.empty()) return false;
  // Level 1 takes any size and increment.
  if (call.slots[0].shape == Shape::vector) return true;
  const auto is_accepted = [&](const cublas::Operand& operand) {
    if (operand.shape == Shape::scalar) return raw(operand.address) != 0;
    const bool transposes_in_place =
        operand.is_optional && operand.operation.value != 0 && operand.address == call.operand("C")->address;
    return operand.shape != Shape::matrix ||
           (operand.step.value >= std::max<std::int64_t>(operand.rows.value, 1) && !transposes_in_place);
  };
  return call.negative_size.name.empty() && std::ranges::all_of(call.operands(), is_accepted);
}

// Charges a call to the execution budget by its arithmetic, so that what is skipped does not depend on timing.
bool fits_budget(const cublas::RoutineCall& call) {
  constexpr double products_a_second = 1e9, products_an_element = 20, most_elements = 1 << 26;
  double elements = 0, volume = 1;
  for (const cublas::Operand& operand : call.operands()) {
    const double count = static_cast<double>(operand.rows.value) * static_cast<double>(operand.columns.value);
    elements += count;
    volume *= count;
  }
  // The operands of a product have m * k, k * n and m * n elements.
  const double cost = static_cast<double>(call.batch.value) * (std::sqrt(volume) + products_an_element * elements);
  static double spent = 0;
  const double budget = setup().budget_seconds * products_a_second;
  if (elements > most_elements || (budget > 0 && spent + cost > budget)) return false;
  spent += cost;
  return true;
}

// False, with the reason on record, if the call is to be skipped.
bool can_compute(const Operands& operands) {
  const auto skip = [&](std::string_view reason, std::string remedy) {
    omit(text("cuBLAS routines that the dry run skipped, because {}; what followed them is unproven", reason),
         std::move(remedy), std::string(operands.routine.name()), 1);
    return false;
  };
  if (!setup().executes) return skip("--light computes nothing", "leave --light out");
  const bool knows_types = std::ranges::none_of(operands.call.operands(), [](const cublas::Operand& operand) {
    return operand.element.format == cublas::Element::Format::other;
  });
  if (!knows_types || formula_of(operands.routine.family()) == nullptr)
    return skip("it cannot compute them", "run them on a GPU");
  return fits_budget(operands.call) || skip("they are too large", "use a smaller input, or raise --execution-budget");
}

void compute(Operands& operands) {
  if (operands.call.does_nothing) {
    if (operands.call.operand("result") != nullptr) operands.store_result(0);
    return;
  }
  if (!can_compute(operands)) return;
  for (operands.member = 0; std::cmp_less(operands.member, operands.call.batch.value); ++operands.member)
    formula_of(operands.routine.family())(operands);
}

cublasStatus_t run_routine(const Routine& routine, const Words& words, CUstream stream, bool scalars_on_device) {
  auto operands = std::make_shared<Operands>(Operands{routine, words, routine.read(words)});
  operands->call.scalars_on_device = scalars_on_device;
  if (!is_valid(operands->call)) return CUBLAS_STATUS_INVALID_VALUE;
  const cublas::Operand* host_result = scalars_on_device ? nullptr : operands->call.operand("result");
  for (const cublas::Operand& scalar : operands->call.operands()) {
    if (scalar.shape == Shape::scalar && !scalar.is_written && !scalars_on_device && scalar.element.size != 0)
      operands->host_scalars[scalar.name] = decode(pointer_in<std::byte>(raw(scalar.address)), scalar.element);
  }
  {
    const std::lock_guard lock(device_mutex());
    CUstream_st& queue = stream_of(stream);
    operands->context = queue.context;
    submit(queue, LibraryWork{[operands] { compute(*operands); }});
  }
  if (host_result == nullptr) return CUBLAS_STATUS_SUCCESS;
  check(cuStreamSynchronize(stream));
  if (!operands->host_scalars.contains("result")) return CUBLAS_STATUS_SUCCESS;
  std::array<std::byte, sizeof(Number)> bytes = {};
  encode(operands->host_scalars["result"], host_result->element, bytes.data());
  const CUdeviceptr target = raw(host_result->address);
  // The real dot copies its result, which therefore may lie on the device whatever the pointer mode.
  if (routine.family().starts_with("dot") && is_device_address(target)) {
    check(cuMemcpyHtoD(target, bytes.data(), host_result->element.size));
  } else {
    std::copy_n(bytes.begin(), host_result->element.size, pointer_in<std::byte>(target));
  }
  return CUBLAS_STATUS_SUCCESS;
}

// cublasSetVector, cublasGetMatrixAsync and the like. A vector is a matrix of one row.
cublasStatus_t transfer(const Routine& routine, const Words& words, bool is_matrix) {
  const auto value = [&](std::string_view name) { return routine.argument(name, words).value; };
  const std::int64_t rows = is_matrix ? value("rows") : 1, columns = value(is_matrix ? "cols" : "n");
  const std::int64_t from_step = value(is_matrix ? "lda" : "incx"), to_step = value(is_matrix ? "ldb" : "incy");
  const std::int64_t size = value("elemSize");
  if (rows < 0 || columns < 0 || size <= 0 || from_step <= 0 || to_step <= 0) return CUBLAS_STATUS_INVALID_VALUE;
  const auto in_bytes = [size](std::int64_t count) { return static_cast<Bytes>(count) * static_cast<Bytes>(size); };
  const std::uint64_t* rest = words.data() + (is_matrix ? 3 : 2);  // source, its step, target, its step, stream
  const bool is_dense = from_step == rows && to_step == rows;
  CUDA_MEMCPY2D copy{};
  const bool uploads = routine.name().starts_with("cublasSet");
  copy.srcMemoryType = uploads ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  copy.dstMemoryType = uploads ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
  copy.srcHost = pointer_in<void>(rest[0]);
  copy.dstHost = pointer_in<void>(rest[2]);
  copy.srcDevice = rest[0];
  copy.dstDevice = rest[2];
  copy.WidthInBytes = in_bytes(rows) * static_cast<Bytes>(is_dense ? columns : 1);
  copy.Height = static_cast<std::size_t>(is_dense ? 1 : columns);
  copy.srcPitch = is_dense ? copy.WidthInBytes : in_bytes(from_step);
  copy.dstPitch = is_dense ? copy.WidthInBytes : in_bytes(to_step);
  enter_runtime();
  const CUresult result = contains(routine.name(), "Async") ? cuMemcpy2DAsync(&copy, pointer_in<CUstream_st>(rest[4]))
                                                            : cuMemcpy2DUnaligned(&copy);
  return result == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_MAPPING_ERROR;
}

template <class T>
cublasStatus_t reply(std::uint64_t out, T value) {
  if (out == 0) return CUBLAS_STATUS_INVALID_VALUE;
  *pointer_in<T>(out) = value;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t call_with_handle(const Routine& routine, const Words& words) {
  std::unique_lock lock(device_mutex());
  auto* handle = pointer_in<cublasContext>(words[0]);
  if (!cublasContext::exists(handle)) return CUBLAS_STATUS_NOT_INITIALIZED;
  const std::string_view name = routine.name();
  auto* const stream = pointer_in<CUstream_st>(handle->settings["Stream"]);
  if (!routine.family().empty()) {
    const bool scalars_on_device = static_cast<int>(handle->settings["PointerMode"]) == CUBLAS_POINTER_MODE_DEVICE;
    lock.unlock();
    enter_runtime();
    return run_routine(routine, words, stream, scalars_on_device);
  }
  if (name == "cublasGetVersion") return reply(words[1], CUBLAS_VERSION);
  if (name == "cublasGetStream") return reply(words[1], stream);
  const std::string setting(name.substr(std::string_view("cublasGet").size()));
  if (name.starts_with("cublasGet") && !name.ends_with("Pointer"))
    return reply(words[1], static_cast<int>(handle->settings[setting]));
  if (name.starts_with("cublasSet")) {
    handle->settings[setting] = words[1];
    return CUBLAS_STATUS_SUCCESS;
  }
  if (name != "cublasDestroy") return CUBLAS_STATUS_NOT_SUPPORTED;
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t call_routine(const Routine& routine, const Words& words) {
  const std::string_view name = routine.name();
  if (name == "cublasCreate") {
    enter_runtime();
    const std::lock_guard lock(device_mutex());
    return words[0] != 0 ? reply(words[0], new cublasContext) : CUBLAS_STATUS_INVALID_VALUE;
  }
  if (name == "cublasGetProperty") {
    constexpr std::array parts = {CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR, CUBLAS_VER_PATCH};
    const auto part = static_cast<std::uint32_t>(words[0]);
    return part < parts.size() ? reply(words[1], parts[part]) : CUBLAS_STATUS_INVALID_VALUE;
  }
  if (!routine.argument("elemSize", words).name.empty()) return transfer(routine, words, contains(name, "Matrix"));
  if (routine.argument("handle", words).name.empty()) return CUBLAS_STATUS_NOT_SUPPORTED;
  return call_with_handle(routine, words);
}

}  // namespace
}  // namespace cuvet::dryrun::blas

namespace cuvet::dryrun {

int call_cublas(const char* declaration, const std::uint64_t* arguments) {
  cublas::Words words;
  std::copy_n(arguments, words.size(), words.begin());
  cublasStatus_t status = CUBLAS_STATUS_EXECUTION_FAILED;
  const int result = result_of([&] { status = blas::call_routine(blas::routine_declared(declaration), words); });
  return result == CUDA_ERROR_NOT_INITIALIZED ? CUBLAS_STATUS_NOT_INITIALIZED : status;
}

}  // namespace cuvet::dryrun
