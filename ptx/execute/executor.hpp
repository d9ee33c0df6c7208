// Runs PTX on the CPU. It computes what a GPU computes and faults where a GPU faults, and has no checks of its own.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/types.hpp"

namespace cuvet::ptx {
class Module;
}

namespace cuvet::ptx::execute {

// Generic addresses of shared, local and parameter memory, and the addresses of functions, lie in this range.
// No host pointer does, and a Device must map nothing there.
inline constexpr std::uint64_t windows_begin = 0x0000'fe00'0000'0000;
inline constexpr std::uint64_t windows_end = 0x0000'ff00'0000'0000;

// Device addresses [address, address + size), whose contents lie at `bytes` on the host.
// `address` and `bytes` are equal modulo 16, so that an aligned atomic operation is aligned on the host too.
struct Mapping {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::byte* bytes = nullptr;
  bool writable = true;
  // A launch caches a mapping until it ends. It holds `owner` as long, which must keep `bytes` accessible.
  std::shared_ptr<const void> owner = nullptr;
};

// What kernels need of the world around them. Any thread may call any of these, at the same time.
class Device {
 public:
  virtual ~Device() = default;

  // The mapping that holds `address`, or nothing if an access there faults. Larger mappings mean fewer calls.
  virtual std::optional<Mapping> find(std::uint64_t address) = 0;
  // malloc and free in a kernel. `allocate` gives a multiple of 16, or 0 when the heap is full.
  // `release` gives false for an address that is not a live allocation, which ends the launch with a trap.
  virtual std::uint64_t allocate(std::uint64_t size) = 0;
  virtual bool release(std::uint64_t address) = 0;
  // The text of one printf, meant for standard output, and of one failed assert, meant for standard error.
  virtual void print(std::string_view text) = 0;
  virtual void print_assertion(std::string_view text) = 0;
};

// A __device__, __constant__ or __managed__ variable. The compiler's own, such as string literals, count too.
struct Variable {
  enum class Kind : std::uint8_t { global, constant, managed };

  std::string name;
  std::size_t module = 0;  // index of the module that defines it
  Kind kind = Kind::global;
  std::uint64_t size = 0;
  std::uint64_t alignment = 1;
  std::uint64_t address = 0;
};

struct Outcome;

// Set by any thread, read by a running launch; and the reverse.
struct Control {
  std::atomic<bool> cancel = false;  // ends the launch within about a millisecond
  std::atomic<std::uint64_t> blocks_finished = 0;
  std::atomic<std::uint64_t> thread_instructions = 0;
  // Called at most once, from any thread, when the whole launch has polled for long and seen nothing change.
  std::function<void()> on_waiting;
  // Called now and then, from any thread, with the outermost loop that a long-running block has been going round.
  std::function<void(Outcome)> on_looping;
};

// The caller has checked the shape against the device's limits.
struct Launch {
  Dim3 grid;
  Dim3 block;
  std::uint32_t dynamic_shared = 0;
  std::span<const std::byte> arguments;  // laid out as Kernel::parameters says
  bool cooperative = false;              // all blocks are resident together, and grid.sync() works
  unsigned multiprocessors = 132;
  std::uint64_t stack_size = 1024;  // cudaLimitStackSize: a thread's room for recursion and alloca
  unsigned host_threads = 0;        // at most this many; 0 is one for each core that the process may use
  Control* control = nullptr;
};

// The value of a fault is the sticky error that a GPU gives for it.
enum class Status : std::uint16_t {
  finished = 0,
  cancelled = 1,
  unsupported = 2,  // met only while running, such as behind a function pointer, or the host is out of memory
  deadlock = 3,     // a barrier or warp function can never complete
  illegal_address = 700,
  assertion = 710,
  stack_overflow = 714,
  illegal_instruction = 715,
  misaligned_address = 716,
  invalid_address_space = 717,
  invalid_program_counter = 718,
  trap = 719,
};

constexpr bool is_fault(Status status) { return status >= Status::illegal_address; }

// A frame of a device stack. `file` is empty without -lineinfo or -G.
struct SourceFrame {
  std::string function;  // mangled
  std::string file;
  unsigned line = 0;
};

struct Outcome {
  Status status = Status::finished;
  // The rest is set for a fault, a deadlock and `unsupported`.
  std::string message;             // "reads 4 bytes of global memory at 0x10, where nothing is mapped"
  std::vector<SourceFrame> stack;  // innermost first
  Dim3 block = {0, 0, 0};
  Dim3 thread = {0, 0, 0};
  std::optional<std::uint64_t> address;  // of a bad access
  bool polls = false;                    // of a loop: it sees the same values in each turn
};

struct Image;

// A kernel, decoded with all that it can call.
struct Kernel {
  struct Parameter {
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
  };

  std::string name;
  std::vector<Parameter> parameters;
  std::uint32_t parameter_bytes = 0;
  std::uint32_t static_shared = 0;
  // What the executor lacks, such as "the instruction `tex.2d.v4.f32.f32`". Empty if the kernel can run.
  std::string unsupported;
  bool may_wait = false;  // it polls memory, reads a clock or sleeps, and has a loop
  std::shared_ptr<const Image> image;
};

// Which of the host's instructions run a warp. The results are the same.
enum class Vectors : std::uint8_t { widest, baseline };

// One module, or the modules of an -rdc build, linked by name.
class Program {
 public:
  // Gives the address of zeroed device memory for a variable, or 0 if there is none.
  using Place = std::function<std::uint64_t(const Variable&)>;

  // Places each variable and writes its initialiser through `device`. Kernels are decoded later, on first use.
  // A function's address depends only on its name, so it is valid in every program that has the function.
  Program(std::vector<std::shared_ptr<const Module>> modules, Device& device, const Place& place,
          Vectors vectors = Vectors::widest);
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  [[nodiscard]] const std::vector<Variable>& variables() const;
  // Null if no module defines it. Any thread may call this, and the result may outlive the program.
  [[nodiscard]] std::shared_ptr<const Kernel> kernel(std::string_view name) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Returns when the launch has ended. It runs on the calling thread and, if it is long, on threads of its own.
// Launches may run at the same time, and a kernel may poll memory that the host or another kernel writes.
Outcome run(const Kernel& kernel, const Launch& launch, Device& device);

}  // namespace cuvet::ptx::execute
