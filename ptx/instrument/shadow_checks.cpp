#include "ptx/instrument/shadow_checks.hpp"

#include "model/instrumented_abi.hpp"
#include "ptx/instrument/taints.hpp"

namespace cuvet::ptx::instrument {
namespace {

bool is_atomic(const Instruction& instruction) {
  return instruction.opcode == Opcode::atom || instruction.opcode == Opcode::red;
}

// Setting or clearing bits, and swapping, can give unwritten bytes a defined value.
bool computes_with_old_value(const Instruction& atomic) {
  return std::ranges::any_of(std::array{Modifier::add, Modifier::min, Modifier::max, Modifier::inc, Modifier::dec},
                             [&](Modifier modifier) { return atomic.has(modifier); });
}

class ShadowPass {
 public:
  ShadowPass(Rewriting& function, ModuleVariables& variables, BoundsTracker& bounds,
             const Synchronisation& synchronisation)
      : function_(function),
        variables_(variables),
        bounds_(bounds),
        synchronisation_(synchronisation),
        taints_(function, sources()) {}

  void run() {
    for (Index index = 0; index < function_.body.instructions.size(); ++index) {
      const Instruction& instruction = function_.body.instructions[index];
      if (instruction.opcode == Opcode::bra) {
        Statements statements(code_);
        taints_.use(statements, instruction, taints_.of_guard(instruction));
        code_.before(index, statements.finish());
      }
      const std::vector<MemoryAccess>& accesses = function_.accesses(instruction);
      for (const MemoryAccess& access : accesses) {
        Statements statements(code_);
        if (const std::string made = is_made(statements, code_, instruction, access, value_of_); !made.empty())
          statements.skip_rest(text("@!{} ", made));
        follow(statements, instruction, access);
        code_.before(index, statements.finish());
      }
      if (!accesses.empty() && is_source(instruction, accesses.front())) continue;
      Statements statements(code_);
      taints_.propagate(statements, instruction);
      if (const std::string propagation = statements.finish(); !propagation.empty()) place(index, propagation);
    }
  }

 private:
  void place(Index index, const std::string& propagation) {
    const Instruction& instruction = function_.body.instructions[index];
    Statements guarded(code_);
    guarded.skip_rest_with(instruction);
    guarded.emit("{}", propagation);
    // Nothing may come between a call and the reads of its results.
    const bool reads_result = instruction.opcode == Opcode::ld && instruction.space() == Space::param;
    reads_result ? code_.after(index, guarded.finish()) : code_.before(index, guarded.finish());
  }

  [[nodiscard]] bool is_shared(const MemoryAccess& access) const {
    return synchronisation_.needs_slots && may_be_shared(access, function_);
  }
  [[nodiscard]] bool is_global(const MemoryAccess& access) const {
    // A module's variables start as zeros.
    const Root root = function_.provenance.of(access.base()).root;
    return may_be_global(access, function_) && (root.variable == nullptr || root.word);
  }

  // Whether the bytes that the access reads may be unwritten, and cuvet can tell.
  [[nodiscard]] bool follows_writes(const MemoryAccess& access) const {
    if (is_shared(access)) return synchronisation_.follows_shared_writes;
    return is_global(access);
  }

  // A volatile or acquiring load of global memory may be waiting for the host or another kernel.
  [[nodiscard]] bool is_source(const Instruction& instruction, const MemoryAccess& access) const {
    const bool may_wait = instruction.has(Modifier::volatile_) || instruction.has(Modifier::relaxed) ||
                          instruction.has(Modifier::acquire) || instruction.has(Modifier::cv);
    return instruction.opcode == Opcode::ld && follows_writes(access) && (!may_wait || !is_global(access));
  }

  [[nodiscard]] std::vector<bool> sources() const {
    std::vector<bool> result;
    for (const Instruction& instruction : function_.body.instructions) {
      const std::vector<MemoryAccess>& accesses = function_.accesses(instruction);
      result.push_back(!accesses.empty() && is_source(instruction, accesses.front()));
    }
    return result;
  }

  std::string generic_address(Statements& statements, const MemoryAccess& access) {
    const Operand& base = access.base();
    const std::string offset = text("{}", access.address->offset());
    if (base.is(Operand::Kind::variable))
      return statements.compute("b64", "add.s64",
                                variables_.generic_address(function_, *base.variable) + ", " + offset);
    const bool is_narrow = base.is(Operand::Kind::reg) && bits_of(function_.body.registers[base.index].type) != 64;
    std::string address = statements.compute(is_narrow ? "b32" : "b64", is_narrow ? "add.s32" : "add.s64",
                                             code_.spell(base) + ", " + offset);
    if (is_narrow) address = statements.compute("b64", "cvt.u64.u32", address);
    const bool is_window = access.space == Space::shared || access.space == Space::shared_cluster;
    return is_window ? statements.compute("b64", "cvta.shared.u64", address) : address;
  }

  std::string add_check(AccessCheck::Kind kind, const Instruction& instruction, const MemoryAccess& access) {
    const AccessSite site{frames_of(function_.function, instruction), access.reads, access.writes, access.alignment,
                          access.element};
    PointerOrigin origin = function_.plan.origin_of(function_.provenance.of(access.base()).root, function_.function);
    if (access.space == Space::shared) origin.space = MemorySpace::shared;
    return function_.plan.add_check(kind, site, access.size, std::move(origin));
  }

  // Copies and matrices are left out: a copy lands later than it is issued, and a lane's part of a matrix is not
  // defined.
  std::string race_check(const Instruction& instruction, const MemoryAccess& access) {
    const bool is_plain = instruction.opcode == Opcode::ld || instruction.opcode == Opcode::st ||
                          is_atomic(instruction) || instruction.opcode == Opcode::ldmatrix;
    return synchronisation_.checks_races && is_shared(access) && is_plain
               ? add_check(AccessCheck::Kind::race, instruction, access)
               : no_check_;
  }

  // Most buffers have no bitmap, and their accesses need no call.
  void skip_if_all_written(Statements& statements, const MemoryAccess& access) {
    if (is_shared(access)) return;
    const std::string tag = bounds_.for_use(access.base(), bounds_.of(access.base()), statements).tag;
    const std::string flags = statements.compute(
        "b64", "and.b64", text("{}, {}", tag, abi::Bounds::is_all_written | abi::Bounds::may_go_anywhere));
    statements.skip_rest(
        text("@{} ", statements.compute("pred", "setp.eq.u64", text("{}, {}", flags, abi::Bounds::is_all_written))));
  }

  void follow(Statements& statements, const Instruction& instruction, const MemoryAccess& access) {
    taints_.use(statements, instruction, taints_.of(access.base()));
    if (access.writes) return store(statements, instruction, access);
    const bool is_followed = is_source(instruction, access);
    const std::string race = race_check(instruction, access);
    if (!is_followed && race == no_check_) return;

    const std::string address = generic_address(statements, access);
    const std::span<const Operand> destinations =
        is_followed ? destinations_of(instruction) : std::span<const Operand>();
    for (const Operand& destination : destinations) {
      if (!taints_.of(destination).empty()) statements.emit("mov.b64 {}, 0;", taints_.of(destination));
    }
    skip_if_all_written(statements, access);
    const auto [taint, elements] =
        load(statements, address, access, race,
             is_followed ? add_check(AccessCheck::Kind::unwritten, instruction, access) : no_check_);
    for (std::size_t element = 0; element < destinations.size(); ++element) {
      if (taints_.of(destinations[element]).empty()) continue;
      const std::string bit = statements.compute("b64", "and.b64", text("{}, {}", elements, 1U << element));
      statements.emit("selp.b64 {}, {}, 0, {};", taints_.of(destinations[element]), taint,
                      statements.compute("pred", "setp.ne.u64", bit + ", 0"));
    }
  }

  std::pair<std::string, std::string> load(Statements& statements, const std::string& address,
                                           const MemoryAccess& access, const std::string& race,
                                           const std::string& unwritten) {
    const std::string taint = code_.new_register("b64"), elements = code_.new_register("b64");
    statements.emit("{}", call_of("cuvet_loads",
                                  {{"b64", function_.thread()},
                                   {"b64", address},
                                   {"b32", text("{}", access.size)},
                                   {"b32", text("{}", access.element)},
                                   {"b32", race},
                                   {"b32", unwritten}},
                                  {taint, elements}));
    return {taint, elements};
  }

  // A hash of the values that a plain store writes, never any_value.
  std::string hash_of(Statements& statements, const Instruction& store, std::span<const Operand> values) {
    const unsigned bits = bits_of(store.type());
    std::string hash = "0";
    const auto mix = [&](const std::string& word) {
      hash = statements.compute("b32", "mad.lo.u32", text("{}, 0x01000193, {}", hash, word));
    };
    for (const Operand& value : values) {
      if (value.is(Operand::Kind::sink) || bits > 64) continue;
      const unsigned held = value.is(Operand::Kind::reg) ? bits_of(function_.body.registers[value.index].type) : 64;
      const std::string type = text("b{}", std::max(held, 16U));
      std::string word = value.is(Operand::Kind::reg) ? code_.spell(value) : text("{:#x}", value.bits_as(store.type()));
      if (held != 8) word = statements.compute(type, text("mov.{}", type), word);
      if (bits == 64)
        mix(statements.compute("b32", "cvt.u32.u64", statements.compute("b64", "shr.u64", word + ", 32")));
      if (held != 32) word = statements.compute("b32", text("cvt.u32.u{}", held), word);
      mix(bits < 32 ? statements.compute("b32", "and.b32", text("{}, {}", word, (1U << bits) - 1)) : word);
    }
    const std::string folded =
        statements.compute("b32", "xor.b32", text("{}, {}", hash, statements.compute("b32", "shr.u32", hash + ", 16")));
    return statements.compute("b32", "and.b32", folded + ", 0x7FFFFFFF");
  }

  void store(Statements& statements, const Instruction& instruction, const MemoryAccess& access) {
    const bool is_plain = instruction.opcode == Opcode::st && instruction.operands.size() >= 2;
    const std::span<const Operand> values =
        is_plain ? cuvet::ptx::elements(instruction.operands[1]) : std::span<const Operand>();
    const bool is_summed = is_atomic(instruction) && computes_with_old_value(instruction);
    std::string taint = "0", elements = "0";
    for (std::size_t element = 0; element < values.size(); ++element) {
      const std::string own = taints_.of(values[element]);
      if (own.empty()) continue;
      taint = statements.compute("b64", "max.u64", text("{}, {}", taint, own));
      const std::string bit = statements.compute(
          "b32", "selp.b32", text("{}, 0, {}", 1U << element, statements.compute("pred", "setp.ne.u64", own + ", 0")));
      elements = statements.compute("b32", "or.b32", text("{}, {}", elements, bit));
    }
    // A result leaves the kernel in global memory.
    if (taint != "0" && may_be_global(access, function_) && !may_be_shared(access, function_))
      taints_.use(statements, instruction, taint, true);
    if (is_summed)
      taints_.use(statements, instruction,
                  taints_.of(instruction.operands[instruction.opcode == Opcode::atom ? 2 : 1]));
    if (!is_shared(access) && !is_global(access)) return;

    const std::string address = generic_address(statements, access);
    if (taint != "0" && may_be_global(access, function_) && may_be_shared(access, function_)) {
      const std::string leaves = statements.compute("pred", "isspacep.global", address);
      taints_.use(statements, instruction, statements.compute("b64", "selp.b64", text("{}, 0, {}", taint, leaves)),
                  true);
    }
    skip_if_all_written(statements, access);
    if (is_summed && follows_writes(access)) {
      const auto [old, which] =
          load(statements, address, access, no_check_, add_check(AccessCheck::Kind::unwritten, instruction, access));
      taints_.use(statements, instruction,
                  statements.compute("b64", "selp.b64",
                                     text("{}, 0, {}", old, statements.compute("pred", "setp.ne.u64", which + ", 0"))));
    }
    const std::string race = race_check(instruction, access);
    const std::string value =
        is_plain && race != no_check_ ? hash_of(statements, instruction, values) : text("{}", abi::any_value);
    const std::string size = statements.compute("b32", "cvt.u32.u64", span_of(statements, access, value_of_));
    statements.emit("{}", call_of("cuvet_stores", {{"b64", function_.thread()},
                                                   {"b64", address},
                                                   {"b32", size},
                                                   {"b32", text("{}", access.element)},
                                                   {"b32", race},
                                                   {"b32", value},
                                                   {"b64", taint},
                                                   {"b32", elements}}));
  }

  Rewriting& function_;
  ModuleVariables& variables_;
  BoundsTracker& bounds_;
  const Synchronisation& synchronisation_;
  FunctionText& code_ = function_.code;
  const std::string no_check_ = text("{}", abi::no_check);
  const ValueOf value_of_ = [this](const Operand& operand) { return code_.spell(operand); };
  Taints taints_;
};

}  // namespace

void check_shadows(Rewriting& function, ModuleVariables& variables, BoundsTracker& bounds,
                   const Synchronisation& synchronisation) {
  ShadowPass(function, variables, bounds, synchronisation).run();
  function.plan.result.looks_up_buffers = true;
}

}  // namespace cuvet::ptx::instrument
