// A kernel rewritten with checks, and what the host must know to launch it and to read its records.
#pragma once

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

  // The comment that stands in `ptx` where a limit of registers may go, unless the kernel has one of its own.
  static constexpr std::string_view register_limit = "// .maxnreg\n";

  // The driver's option for such a limit does not apply to a kernel with launch bounds.
  [[nodiscard]] std::string ptx_with_at_most(std::uint64_t registers) const {
    const std::size_t at = ptx.rfind(register_limit);
    if (at == std::string::npos) return ptx;
    return std::string(ptx).replace(at, register_limit.size(), ".maxnreg " + std::to_string(registers) + "\n");
  }

  // Why the kernel must run as built, in words that follow "kernels that". The rest is empty then.
  std::string refusal = {};

  std::string ptx = {};
  bool is_debug = false;  // built with -G: an optimiser would fuse multiplications and additions, and change results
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
    archive(refusal, ptx, is_debug, looks_up_buffers, needs_slots, marks_global_writes, unchecked, argument_bytes,
            parameter_size, arguments, variables, origins, checks);
  }
};

}  // namespace cuvet
