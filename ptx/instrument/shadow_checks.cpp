#include "ptx/instrument/shadow_checks.hpp"

#include "ptx/instrument/passed_taints.hpp"
#include "ptx/instrument/shadow_probe.hpp"

namespace cuvet::ptx::instrument {
namespace {

// Setting or clearing bits, and swapping, can give unwritten bytes a defined value.
bool computes_with_old_value(const Instruction& atomic) {
  return std::ranges::any_of(std::array{Modifier::add, Modifier::min, Modifier::max, Modifier::inc, Modifier::dec},
                             [&](Modifier modifier) { return atomic.has(modifier); });
}

// Other threads may count on what a thread wrote before such an instruction, so its marks cannot wait.
bool ends_stretch(const Instruction& instruction) {
  constexpr std::array leaving = {Opcode::bra, Opcode::brx_idx, Opcode::ret, Opcode::exit, Opcode::trap, Opcode::call};
  return std::ranges::find(leaving, instruction.opcode) != leaving.end() || effects_of(instruction).synchronises ||
         instruction.opcode == Opcode::red || instruction.opcode == Opcode::cp_async_mbarrier_arrive ||
         instruction.has(Modifier::release);
}

class ShadowPass {
 public:
  ShadowPass(Rewriting& function, ModuleVariables& variables, BoundsTracker& bounds,
             const Synchronisation& synchronisation)
      : function_(function), variables_(variables), bounds_(bounds), synchronisation_(synchronisation) {}

  std::string run() {
    const Body& body = function_.body;
    for (Index index = 0; index < body.instructions.size(); ++index) {
      const Instruction& instruction = body.instructions[index];
      Statements before(code_), after(code_);
      passed_.pass(index, taints_, before);
      follow(index, before);
      for (const Operand& destination : destinations_of(instruction)) {
        if (destination.is(Operand::Kind::reg)) script_.reassigned(code_.spell(destination));
      }
      if (passes_state(instruction)) before.emit("{}", function_.thread().save());
      if (passed_.ends_call(index)) {
        after.emit("{}", function_.thread().restore());
        script_.suspect_if_thread_has_taints(after);
      }
      if (index + 1 == body.blocks[instruction.block].end) script_.run(after);
      if (const std::string statements = before.finish(); !statements.empty()) code_.before(index, statements);
      if (const std::string statements = after.finish(); !statements.empty()) code_.after(index, statements);
    }
    if (!function_.function.is_kernel && may_run_off_its_end(body))
      code_.insert(function_.function.body_span.end - 1, function_.thread().save());
    return script_.finish();
  }

 private:
  using Action = ShadowProbe::Action;

  [[nodiscard]] bool passes_state(const Instruction& instruction) const {
    if (instruction.opcode == Opcode::ret) return !function_.function.is_kernel;
    return instruction.opcode == Opcode::call && !is_harmless_builtin(parts_of_call(instruction).callee);
  }

  [[nodiscard]] bool is_shared(const MemoryAccess& access) const {
    return synchronisation_.follows_shared_writes && may_be_shared(access, function_);
  }
  [[nodiscard]] bool is_global(const MemoryAccess& access) const {
    // A module's variables start as zeros.
    const Root root = function_.provenance.of(access.base()).root;
    return may_be_global(access, function_) && (root.variable == nullptr || root.word);
  }

  // Whether the bytes that the access reads may be unwritten, and cuvet can tell.
  [[nodiscard]] bool has_shadow(const MemoryAccess& access) const { return is_shared(access) || is_global(access); }

  // A volatile or acquiring load of global memory may be waiting for the host or another kernel.
  [[nodiscard]] bool is_source(const Instruction& instruction) const {
    if (instruction.opcode != Opcode::ld || function_.accesses(instruction).empty()) return false;
    const MemoryAccess& access = function_.accesses(instruction).front();
    const bool may_wait = instruction.has(Modifier::volatile_) || instruction.has(Modifier::relaxed) ||
                          instruction.has(Modifier::acquire) || instruction.has(Modifier::cv);
    return has_shadow(access) && ShadowProbe::fits(access) && (!may_wait || !is_global(access));
  }

  [[nodiscard]] std::vector<bool> sources() const {
    std::vector<bool> result;
    for (Index index = 0; index < function_.body.instructions.size(); ++index)
      result.push_back(is_source(function_.body.instructions[index]) || passed_.is_received(index));
    return result;
  }

  void follow(Index index, Statements& statements) {
    const Instruction& instruction = function_.body.instructions[index];
    if (!passed_.is_within_call(index)) script_.make_room(statements);
    script_.begin(instruction, statements);
    if (instruction.opcode == Opcode::bra && instruction.is_guarded()) {
      script_.guard_by({});
      taints_.use(instruction, taints_.of(operand_of(instruction.guard)));
    }
    for (const MemoryAccess& access : function_.accesses(instruction)) follow(instruction, access, statements);
    if (passed_.is_received(index)) {
      passed_.receive(index, taints_);
    } else if (!is_source(instruction)) {
      script_.begin(instruction, statements);
      taints_.propagate(instruction, statements);
    }
    const bool can_wait = instruction.opcode == Opcode::shfl && !script_.has_marks();
    if (ends_stretch(instruction) && !can_wait && !passed_.is_within_call(index)) script_.run(statements);
  }

  void follow(const Instruction& instruction, const MemoryAccess& access, Statements& statements) {
    const std::string made = is_made(statements, code_, instruction, access, value_of_);
    script_.guard_by(made);
    // A wild address may end the kernel, so its cause is recorded first.
    if (const Holder address = taints_.of(access.base()); address != clean) {
      taints_.use(instruction, address);
      script_.run(statements);
    }
    if (is_source(instruction)) {
      const std::uint32_t check = add_check_of(AccessCheck::Kind::unwritten, function_, instruction, access);
      Step load = step_at(Step::Kind::loaded, access, statements);
      for (load.check = check; const Operand& destination : destinations_of(instruction)) {
        load.to = taints_.of(destination);
        if (load.to != clean) script_.add(load);
        load.offset += static_cast<std::int64_t>(load.size);
      }
      probe(Action::test, access, made, statements);
    } else if (is_atomic(instruction) && computes_with_old_value(instruction) && ShadowProbe::fits(access)) {
      accumulate(instruction, access, made, statements);
    } else if (access.writes) {
      store(instruction, access, made, statements);
    }
  }

  // A step for the access's first element.
  Step step_at(Step::Kind kind, const MemoryAccess& access, Statements& statements) {
    Base base = base_of(function_, variables_, access);
    std::int64_t offset = access.address->offset();
    if ((base.bits != 64 && !base.is_shared) || offset / (1 << 30) != 0) {
      base = {generic_address_of(base, access, statements)};
      offset = 0;
    }
    return {.kind = kind,
            .input = script_.input(base.value, base.bits, statements),
            .offset = offset,
            .size = access.element,
            .is_shared = base.is_shared};
  }

  void probe(Action action, const MemoryAccess& access, std::string made, Statements& statements) {
    const Base base = base_of(function_, variables_, access);
    ShadowProbe probe(function_, script_, access, base, statements);
    if (is_shared(access)) {
      const std::string lies_in_shared =
          base.is_shared ? ""
                         : statements.compute("pred", "isspacep.shared", generic_address_of(base, access, statements));
      probe.in_shared(action, statements.both(made, lies_in_shared));
      if (!base.is_shared) made = statements.both(made, statements.compute("pred", "not.pred", lies_in_shared));
    }
    if (is_global(access)) probe.in_global(action, made, bounds_.of(access.base()));
  }

  void accumulate(const Instruction& atomic, const MemoryAccess& access, const std::string& made,
                  Statements& statements) {
    const std::size_t added = atomic.opcode == Opcode::atom ? 2 : 1;
    if (added < atomic.operands.size()) taints_.use(atomic, taints_.of(atomic.operands[added]));
    if (!has_shadow(access)) return;
    Step step = step_at(Step::Kind::loaded, access, statements);
    step.size = access.size;
    step.check = add_check_of(AccessCheck::Kind::unwritten, function_, atomic, access);
    script_.add(step);
    taints_.use(atomic, scratch);
    step.kind = Step::Kind::stored;
    script_.add(step);
    probe(Action::test, access, made, statements);
  }

  void store(const Instruction& instruction, const MemoryAccess& access, const std::string& made,
             Statements& statements) {
    const bool has_values = instruction.opcode == Opcode::st && instruction.operands.size() >= 2;
    const std::span<const Operand> values = has_values ? elements(instruction.operands[1]) : std::span<const Operand>();
    const bool may_be_tainted =
        std::ranges::any_of(values, [&](const Operand& value) { return taints_.of(value) != clean; });
    const bool may_be_result = may_be_tainted && may_be_global(access, function_);
    if (!has_shadow(access) && !may_be_result) return;
    if (!ShadowProbe::fits(access)) return store_many(access, made, statements);

    Step step = step_at(Step::Kind::stored, access, statements);
    if (may_be_result) step.check = taints_.check_of_use(instruction);
    if (!may_be_tainted) {
      step.size = access.size;
      script_.add(step);
    }
    for (const Operand& value : may_be_tainted ? values : values.first(0)) {
      step.from[0] = taints_.of(value);
      script_.add(step);
      step.offset += static_cast<std::int64_t>(step.size);
    }
    if (has_shadow(access)) probe(Action::mark, access, made, statements);
  }

  // A bulk copy or a matrix.
  void store_many(const MemoryAccess& access, const std::string& made, Statements& statements) {
    script_.run(statements);
    Statements call(code_);
    if (!made.empty()) call.skip_rest(text("@!{} ", made));
    const std::string address = generic_address_of(base_of(function_, variables_, access), access, call);
    const std::string size = call.resized(span_of(call, access, value_of_), 64, 32);
    call.emit("{}{}", function_.thread().save_shadow(),
              call_of("cuvet_mark_written", {{"b64", function_.thread().address()}, {"b64", address}, {"b32", size}}));
    statements.emit("{}", call.finish());
  }

  Rewriting& function_;
  ModuleVariables& variables_;
  BoundsTracker& bounds_;
  const Synchronisation& synchronisation_;
  FunctionText& code_ = function_.code;
  const ValueOf value_of_ = [this](const Operand& operand) { return code_.spell(operand); };
  TaintScript script_{function_};
  PassedTaints passed_{function_, script_};
  Taints taints_{function_, script_, sources()};
};

}  // namespace

std::string check_shadows(Rewriting& function, ModuleVariables& variables, BoundsTracker& bounds,
                          const Synchronisation& synchronisation) {
  function.plan.result.looks_up_buffers = true;
  return ShadowPass(function, variables, bounds, synchronisation).run();
}

}  // namespace cuvet::ptx::instrument
