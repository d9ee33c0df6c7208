#include "ptx/instrument/barrier_checks.hpp"

namespace cuvet::ptx::instrument {
namespace {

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
    if (synchronisation_.needs_slots && function_.function.is_kernel && may_run_off_its_end(function_.body)) {
      function_.code.insert(function_.function.body_span.end - 1, thread_ends());
    }
  }

 private:
  std::string thread_ends() {
    return inlined("cuvet_thread_ends", {{"b64", function_.launch()}, {"b64", thread_.block}});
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
    std::string before = text("add.u32 {0}, {0}, 1;\n", thread_.barriers);
    if (is_checked)
      before += inlined("cuvet_arrive", {{"b64", function_.launch()},
                                         {"b64", thread_.block},
                                         {"b32", thread_.barriers},
                                         {"b32", add_check(AccessCheck::Kind::barrier, index)}});
    if (synchronisation_.checks_races) {
      std::string after = text("add.u32 {0}, {0}, 1;\n", thread_.barrier_time);
      if (synchronisation_.has_warp_functions) {
        before += inlined(
            "cuvet_leave_time",
            {{"b64", thread_.block}, {"b32", thread_.barriers}, {"b32", thread_.barrier_time}, {"b32", thread_.now}});
        after = inlined("cuvet_time_after_barrier",
                        {{"b64", thread_.block}, {"b32", thread_.barriers}, {"b32", thread_.barrier_time}},
                        {{"b32", thread_.barrier_time}});
      }
      function_.code.after(index, guarded(index, text("{}mov.b32 {}, {}; mov.b64 {}, 0;", after, thread_.now,
                                                      thread_.barrier_time, thread_.written)));
    }
    function_.code.before(index, guarded(index, before));
  }

  void warp_function(Index index, const Operand& mask) {
    Statements statements(function_.code);
    statements.skip_rest_with(function_.body.instructions[index]);
    if (!is_whole_warp(mask, function_)) {
      const std::string is_left_out = function_.code.new_register("b32");
      statements.emit("{}", inlined("cuvet_check_mask",
                                    {{"b64", function_.launch()},
                                     {"b32", function_.code.spell(mask)},
                                     {"b32", add_check(AccessCheck::Kind::warp_mask, index)}},
                                    {{"b32", is_left_out}}));
      statements.skip_rest(text("@{} ", statements.compute("pred", "setp.ne.u32", is_left_out + ", 0")));
    }
    // Lanes that always meet as a whole warp all have the same time.
    if (synchronisation_.checks_races && !synchronisation_.has_partial_masks)
      statements.emit("add.u32 {0}, {0}, 1; min.u32 {0}, {0}, {1};", thread_.now, abi::Thread::end_of_time);
    if (synchronisation_.checks_races && synchronisation_.has_partial_masks)
      statements.emit(
          "{}", inlined("cuvet_time_after_warp_function", {{"b32", function_.code.spell(mask)}, {"b32", thread_.now}},
                        {{"b32", thread_.now}}));
    function_.code.before(index, statements.finish());
  }

  Rewriting& function_;
  const Synchronisation& synchronisation_;
  const Phases& phases_;
  const ThreadState& thread_ = function_.thread();
};

}  // namespace

void begin_block(Rewriting& kernel, abi::SlotUse use) {
  const std::string check = text("{}", kernel.plan.add_check(AccessCheck::Kind::no_slot, {}));
  const ThreadState& thread = kernel.thread();
  kernel.code.at_start(inlined(
      "cuvet_block_begins", {{"b64", kernel.launch()}, {"b32", text("{}", static_cast<unsigned>(use))}, {"b32", check}},
      {{"b64", thread.block}, {"b32", thread.words}}));
}

void check_barriers(Rewriting& function, const Synchronisation& synchronisation, const Phases& phases) {
  BarrierPass(function, synchronisation, phases).run();
}

}  // namespace cuvet::ptx::instrument
