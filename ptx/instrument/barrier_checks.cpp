#include "ptx/instrument/barrier_checks.hpp"

namespace cuvet::ptx::instrument {
namespace {

const Operand* member_mask_of(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::shfl:
    case Opcode::vote:
    case Opcode::match:
    case Opcode::redux:
    case Opcode::elect:
      if (!instruction.has(Modifier::sync)) return nullptr;
      [[fallthrough]];
    case Opcode::bar_warp_sync: return instruction.operands.empty() ? nullptr : &instruction.operands.back();
    default: return nullptr;
  }
}

class BarrierPass {
 public:
  BarrierPass(Rewriting& function, const Synchronisation& synchronisation, const Phases& phases)
      : function_(function), synchronisation_(synchronisation), phases_(phases) {}

  void run() {
    for (Index index = 0; index < function_.body.instructions.size(); ++index) {
      const Instruction& instruction = function_.body.instructions[index];
      const bool ends =
          instruction.opcode == Opcode::exit || (instruction.opcode == Opcode::ret && function_.function.is_kernel);
      if (is_block_barrier(instruction) && synchronisation_.follows_barriers) block_barrier(index);
      if (const Operand* mask = member_mask_of(instruction)) warp_function(index, *mask);
      if (ends && synchronisation_.needs_slots) function_.code.before(index, guarded(index, thread_ends()));
    }
    if (synchronisation_.needs_slots && function_.function.is_kernel && may_run_off_the_end()) {
      function_.code.insert(function_.function.body_span.end - 1, thread_ends());
    }
  }

 private:
  std::string thread_ends() { return call_of("cuvet_thread_ends", {{"b64", function_.thread()}}); }

  [[nodiscard]] bool may_run_off_the_end() const {
    const Body& body = function_.body;
    if (std::ranges::any_of(body.labels,
                            [&](const Label& label) { return label.instruction == body.instructions.size(); }))
      return true;
    return body.instructions.empty() || body.instructions.back().opcode != Opcode::ret ||
           body.instructions.back().is_guarded();
  }

  std::string guarded(Index index, const std::string& call) {
    Statements statements(function_.code);
    statements.skip_rest_with(function_.body.instructions[index]);
    statements.emit("{}", call);
    return statements.finish();
  }

  std::string add_check(AccessCheck::Kind kind, Index index) {
    return text("{}",
                function_.plan.add_check(kind, {frames_of(function_.function, function_.body.instructions[index])}));
  }

  void block_barrier(Index index) {
    const Instruction& barrier = function_.body.instructions[index];
    const bool is_checked = is_syncthreads(barrier) && phases_.has_rival(barrier);
    const std::string check = is_checked ? add_check(AccessCheck::Kind::barrier, index) : text("{}", abi::no_check);
    function_.code.before(
        index, guarded(index, call_of("cuvet_barrier_reached", {{"b64", function_.thread()}, {"b32", check}})));
    if (synchronisation_.checks_races)
      function_.code.after(index, guarded(index, call_of("cuvet_barrier_passed", {{"b64", function_.thread()}})));
  }

  void warp_function(Index index, const Operand& mask) {
    const Value members = function_.provenance.of(mask);
    const bool is_whole_warp = members.constant && static_cast<std::uint32_t>(*members.constant) == ~std::uint32_t{0};
    if (is_whole_warp && !synchronisation_.checks_races) return;
    const std::string call = call_of("cuvet_warp_meets", {{"b64", function_.thread()},
                                                          {"b32", function_.code.spell(mask)},
                                                          {"b32", add_check(AccessCheck::Kind::warp_mask, index)},
                                                          {"b32", synchronisation_.checks_races ? "1" : "0"}});
    function_.code.before(index, guarded(index, call));
  }

  Rewriting& function_;
  const Synchronisation& synchronisation_;
  const Phases& phases_;
};

}  // namespace

void begin_block(Rewriting& kernel, abi::SlotUse use) {
  const std::string check = text("{}", kernel.plan.add_check(AccessCheck::Kind::no_slot, {}));
  kernel.code.at_start(
      call_of("cuvet_block_begins",
              {{"b64", kernel.thread()}, {"b32", text("{}", static_cast<unsigned>(use))}, {"b32", check}}));
}

void check_barriers(Rewriting& function, const Synchronisation& synchronisation, const Phases& phases) {
  BarrierPass(function, synchronisation, phases).run();
}

}  // namespace cuvet::ptx::instrument
