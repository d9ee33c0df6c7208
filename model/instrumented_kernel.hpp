// A kernel rewritten with checks, and what the host must know to launch it and to read its records.
#pragma once

#include <algorithm>

#include "common/text.hpp"
#include "model/failed_access.hpp"

namespace cuvet {

// A place where a kernel may write a record. Only a check of accesses has several members: those through one pointer.
struct AccessCheck {
  enum class Kind : std::uint8_t {
    access,
    race,
    barrier,
    warp_mask,
    unwritten,  // a load whose value is used
    use,        // of such a value; it is named only by a record of its load
    no_slot     // a block ran without its checks of shared memory and barriers
  };

  struct Member {
    AccessSite site;
    Bytes offset = 0;  // from the record's address
    Bytes size = 0;    // 0 if only the record knows it

    void serialize(auto& archive) { archive(site, offset, size); }
  };
  std::vector<Member> members;
  Kind kind = Kind::access;
  PointerOrigin origin = {};  // for a race and an unwritten load, if the code alone tells

  void serialize(auto& archive) { archive(members, kind, origin); }
};

// The most registers for each thread with which a multiprocessor holds so many blocks. Each of its quarters has 16,384,
// and allots them to warps in eights. It holds no more threads than can have 32.
constexpr std::uint64_t registers_for(std::uint64_t blocks, std::uint64_t threads_in_block) {
  const std::uint64_t warps_in_quarter = std::max<std::uint64_t>((blocks * ((threads_in_block + 31) / 32) + 3) / 4, 1);
  return std::clamp<std::uint64_t>(16384 / 32 / warps_in_quarter / 8 * 8, 32, 255);
}

struct InstrumentedKernel {
  // A word of the arguments that may be a pointer. The host puts its abi::Bounds at `place` in the added parameter.
  struct Argument {
    Bytes offset = 0, place = 0;
    std::uint64_t tag = 0;

    void serialize(auto& archive) { archive(offset, place, tag); }
  };

  // A variable of the original module. The host puts its address at `place`.
  struct Variable {
    std::string name;  // empty if the driver cannot be asked for it
    Bytes place = 0;
    bool has_copy = false;  // the kernel only reads it, and uses a copy of its own if the address is 0

    void serialize(auto& archive) { archive(name, place, has_copy); }
  };

  // Comments that stand in `ptx` where these directives may go. The driver's option for a limit of registers does not
  // apply to a kernel with launch bounds.
  static constexpr std::string_view register_limit = "// .maxnreg\n", preserved_registers = "// .abi_preserve\n";

  // With `preserves`, the functions that the kernel calls leave it nearly all its registers, so that it spills few.
  [[nodiscard]] std::string ptx_with_at_most(std::uint64_t registers, bool preserves) const {
    constexpr std::uint64_t left_to_a_call = 18;
    registers = std::min(registers, most_registers);
    std::string limited = replace_all(ptx, register_limit, text(".maxnreg {}\n", registers));
    if (!preserves || registers < 32) return limited;
    return replace_all(limited, preserved_registers, text(".abi_preserve {}\n", registers / 2 * 2 - left_to_a_call));
  }

  // Why the kernel must run as built, in words that follow "kernels that". The rest is empty then.
  std::string refusal = {};

  std::string ptx = {};
  bool is_debug = false;  // built with -G: an optimiser would fuse multiplications and additions, and change results
  std::uint64_t most_registers = 0;  // that the kernel's own directives allow
  bool looks_up_buffers = false;
  // For --thorough.
  bool needs_slots = false;
  bool marks_global_writes = false;  // if not, what the kernel may write must count as written
  std::string unchecked = {};        // what is not checked, in words that follow "not checked:"
  Bytes argument_bytes = 0;          // of the original parameters
  Bytes parameter_size = 0;          // of the added one
  std::vector<Argument> arguments = {};
  std::vector<Variable> variables = {};
  std::vector<PointerOrigin> origins = {};
  std::vector<AccessCheck> checks = {};

  void serialize(auto& archive) {
    archive(refusal, ptx, is_debug, most_registers, looks_up_buffers, needs_slots, marks_global_writes, unchecked,
            argument_bytes, parameter_size, arguments, variables, origins, checks);
  }
};

}  // namespace cuvet
