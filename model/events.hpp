// What the taps tell the rules. An event describes a call and holds no judgement.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "model/kernel.hpp"
#include "model/status.hpp"

namespace cuvet {

// The call that the program wrote: the runtime's when there is one, else the driver's.
struct Call {
  std::string_view name;
  Api api = Api::runtime;
  StackId stack = StackId::none;  // begins at the call's return address

  // The kind of launch whose result `<<<>>>` drops.
  [[nodiscard]] bool is_runtime_launch() const { return api == Api::runtime && contains(name, "LaunchKernel"); }
};

struct Configuration {
  Dim3 grid, block;
  Bytes shared = 0;
  std::optional<Dim3> cluster = {};
  bool cooperative = false;
};

struct Launch {
  Launch() = default;
  // GCC would first clear an aggregate of this size, with a slow string instruction.
  Launch(const Call& by, const Kernel* of, const Configuration& as, const Stream& on = {},
         std::span<const std::uint8_t> with = {})
      : call(by), kernel(of), configuration(as), stream(on), arguments(with) {}

  Call call;
  const Kernel* kernel = nullptr;  // borrowed: whatever outlasts the event takes a share
  Configuration configuration;
  Stream stream = {};
  std::span<const std::uint8_t> arguments = {};  // laid out as Kernel::slots says
  std::optional<Bytes> packed_size = {};         // the size given with a packed `extra` buffer
  std::uint64_t microseconds = 0;                // that the call took, if launch-queue-full asks
};

// Where a copy says that one of its ends lies.
enum class Claim : std::uint8_t { anywhere, host, device, array };

struct Side {
  Address address{};
  Claim claim = Claim::anywhere;
  Bytes pitch = 0;        // from row to row
  Bytes slice_pitch = 0;  // from slice to slice
};

// A copy of any shape, or a memset, which has no source.
struct Copy {
  Call call;
  Side to;
  std::optional<Side> from;
  Bytes width = 0;
  std::uint64_t rows = 1;
  std::uint64_t slices = 1;
  Stream stream = {};
  bool asynchronous = false;
  bool recorded = false;  // into a graph: it does not run now

  [[nodiscard]] bool is_linear() const { return rows == 1 && slices == 1; }

  // From the first byte touched to the last, gaps between rows included.
  [[nodiscard]] Bytes extent(const Side& side) const {
    if (width == 0 || rows == 0 || slices == 0) return 0;
    return saturating_add(
        saturating_add(saturating_multiply(slices - 1, side.slice_pitch), saturating_multiply(rows - 1, side.pitch)),
        width);
  }
};

// A failed call, told once, when control returns to the program.
struct Failure {
  // Whose code receives the result.
  enum class Caller : std::uint8_t {
    program,
    library,        // a runtime or loader inside a library, which deals with its own failures
    unseen_runtime  // the program's static runtime, with no CUPTI to tell what the program did next
  };

  Call call;
  int code = 0;
  Caller caller = Caller::program;
  Handle context{};
  std::string detail = {};  // CUDA's own description of the code
};

}  // namespace cuvet
