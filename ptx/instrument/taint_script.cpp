#include "ptx/instrument/taint_script.hpp"

#include <bit>

#include "ptx/instrument/refusal.hpp"
#include "ptx/instrument/taint_slots.hpp"

namespace cuvet::ptx::instrument {

TaintScript::TaintScript(Rewriting& function)
    : function_(function),
      table_("cuvet_steps_" + function.plan.name_of(function.function)),
      suspect_(function.code.new_register("pred")),
      has_slots_(function.code.new_register("b32")) {
  Statements start(function.code);
  start.emit("setp.ne.u32 {}, 0, 0;", suspect_);
  start.emit("mov.b32 {}, 0;", has_slots_);
  if (!function.function.is_kernel) suspect_if_thread_has_taints(start);
  function.code.at_start(start.finish());
}

std::string TaintScript::frame(std::size_t slots) {
  return function_.code.local_array("cuvet_taints", sizeof(abi::TaintFrame) + slots * sizeof(std::uint64_t));
}

void TaintScript::suspect_if_thread_has_taints(Statements& statements) {
  suspect_if(statements.compute("pred", "setp.ne.u32", function_.thread().has_taints + ", 0"), statements);
}

void TaintScript::make_room(Statements& statements) {
  constexpr std::size_t most_inputs_of_one = 5;
  if (inputs_.size() + most_inputs_of_one > abi::TaintFrame::most_inputs) run(statements);
}

void TaintScript::begin(const Instruction& instruction, Statements& statements) {
  block_ = instruction.block;
  statements_ = &statements;
  guard_.clear();
  if (!instruction.is_guarded()) return;
  guard_ = statements.compute("pred", instruction.guard_negated ? "not.pred" : "mov.pred",
                              function_.body.registers[instruction.guard].name);
}

void TaintScript::add(Step step) {
  if (!guard_.empty()) step.guard = input(guard_, 1, *statements_);
  step.block = block_;
  has_marks_ |= step.kind == Step::Kind::stored;
  has_shuffles_ |= abi::TaintStep{step.kind}.is_shuffle();
  steps_.push_back(step);
}

std::uint8_t TaintScript::input(const std::string& value, unsigned bits, Statements& statements) {
  const auto [entry, is_new] = numbers_.try_emplace(value, inputs_.size());
  if (entry->second >= abi::TaintFrame::most_inputs) throw Refusal("compute between the arguments of a call");
  const std::string type = bits == 1 ? "pred" : text("b{}", bits);
  if (is_new) inputs_.push_back({statements.compute(type, "mov." + type, value), bits});
  return entry->second;
}

void TaintScript::run(Statements& statements) {
  const std::size_t first = std::exchange(steps_run_, steps_.size());
  const std::vector<Input> inputs = std::exchange(inputs_, {});
  numbers_.clear();
  if (first == steps_.size()) return;

  has_marks_ = false;
  // A shuffle may bring any lane a taint, so the lanes that are here run its step together.
  std::string lanes = "0", is_needed = suspect_;
  if (std::exchange(has_shuffles_, false)) {
    statements.emit("activemask.b32 {};", lanes = function_.code.new_register("b32"));
    is_needed = statements.compute("pred", "vote.sync.any.pred", text("{}, {}", suspect_, lanes));
  }
  Statements rare(function_.code);
  for (Bytes place = offsetof(abi::TaintFrame, inputs); const auto& [copy, bits] : inputs) {
    const std::string word = bits == 1 ? rare.compute("b32", "selp.b32", "1, 0, " + copy) : copy;
    rare.emit("st.local.b{} [{}+{}], {};", std::max(bits, 32U), frame(), std::exchange(place, place + 8), word);
  }
  const std::string has_taints = function_.code.new_register("b64");
  const ThreadState& thread = function_.thread();
  rare.emit("{}{}", thread.save_shadow(),
            call_of("cuvet_follow_taints",
                    {{"b64", thread.address()},
                     {"b64", frame()},
                     {"b64", rare.compute("b64", "mov.u64", table_)},
                     {"b32", text("{}", first + 1)},
                     {"b32", text("{}", steps_.size() + 1)},
                     {"b32", has_slots_},
                     {"b32", lanes}},
                    has_taints));
  rare.emit("cvt.u32.u64 {0}, {2}; mov.b32 {1}, {0};", thread.has_taints, has_slots_, has_taints);
  rare.emit("setp.ne.u64 {}, {}, 0;", suspect_, has_taints);
  statements.run_if(is_needed, rare);
}

std::string TaintScript::finish() {
  const std::vector<Index> slots = slots_for(function_.body, steps_);
  const Index count = *std::ranges::max_element(slots) + 1;
  if (!std::in_range<std::uint16_t>(count)) throw Refusal("hold too many values at once");
  frame(count);

  std::vector<std::string> words;
  const auto append = [&words](const abi::TaintStep& step) {
    for (const std::uint32_t word : std::bit_cast<std::array<std::uint32_t, sizeof step / 4>>(step))
      words.push_back(text("{}", word));
  };
  append({.offset = static_cast<std::int32_t>(count)});
  const auto slot = [&slots](Holder holder) { return static_cast<std::uint16_t>(slots[holder]); };
  for (const Step& step : steps_) {
    append({step.kind,
            step.guard,
            step.input,
            static_cast<std::uint8_t>(step.size),
            slot(step.to),
            {slot(step.from[0]), slot(step.from[1]), slot(step.from[2])},
            static_cast<std::uint16_t>(step.check),
            step.is_shared,
            static_cast<std::int32_t>(step.offset)});
  }
  return text(".global .align 4 .u32 {}[{}] = {{{}}};\n", table_, words.size(), join(words, ","));
}

}  // namespace cuvet::ptx::instrument
