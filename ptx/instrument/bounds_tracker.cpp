#include "ptx/instrument/bounds_tracker.hpp"

#include "model/instrumented_abi.hpp"
#include "ptx/instrument/memory_accesses.hpp"

namespace cuvet::ptx::instrument {
namespace {

using How = Derivation::Kind;

// No access fits these, so each is looked up by its address alone.
BoundsOperands no_object() { return {"0", "0", text("{}", abi::Bounds::may_go_anywhere)}; }
BoundsOperands everything() { return {"0", text("{}", abi::Bounds::any_size), "0"}; }

constexpr std::array bounds_fields = {&BoundsOperands::start, &BoundsOperands::size, &BoundsOperands::tag,
                                      &BoundsOperands::written};

std::string move(const BoundsOperands& to, const BoundsOperands& from) {
  std::string statements;
  for (const auto field : bounds_fields) statements += text("mov.b64 {}, {};\n", to.*field, from.*field);
  return statements;
}

std::string select(const BoundsOperands& to, const BoundsOperands& a, const BoundsOperands& b,
                   const std::string& if_a) {
  std::string statements;
  for (const auto field : bounds_fields) {
    statements += text("selp.b64 {}, {}, {}, {};\n", to.*field, a.*field, b.*field, if_a);
  }
  return statements;
}

}  // namespace

BoundsOperands BoundsTracker::of_word(const Root& root) {
  Bytes place = 0;
  if (function_.function.is_kernel) {
    place = function_.plan.place_of_argument(function_.plan.offset_of(root));
  } else {
    std::vector<Root>& passed = function_.plan.passed_bounds(function_.function);
    const auto index = static_cast<Bytes>(std::ranges::find(passed, root) - passed.begin());
    if (index == passed.size()) passed.push_back(root);
    place = function_.plan.place_of_passed_bounds(index);
  }
  return {function_.own_word(place + offsetof(abi::Bounds, start)),
          function_.own_word(place + offsetof(abi::Bounds, size)),
          function_.own_word(place + offsetof(abi::Bounds, tag)),
          function_.own_word(place + offsetof(abi::Bounds, written))};
}

BoundsOperands BoundsTracker::of(const Root& root) {
  if (root.variable == nullptr) return no_object();
  if (root.word) return of_word(root);
  if (root.variable->space == Space::param) return everything();

  const Variable& variable = function_.plan.definition(*root.variable);
  std::string size = text("{}", variable.size);
  if (variable.is_dynamic_shared()) {
    size = function_.code.invariant("b64", "cvt.u64.u32",
                                    function_.code.invariant("b32", "mov.u32", "%dynamic_smem_size"));
  }
  return {variables_.generic_address(function_, variable), size,
          text("{}", function_.plan.tag_of(function_.plan.origin_of(root, function_.function)))};
}

BoundsOperands BoundsTracker::of(const Operand& pointer) {
  const Value value = function_.provenance.of(pointer);
  if (!value.root_varies) return of(value.root);
  const auto [entry, is_new] = registers_.try_emplace(pointer.index);
  if (is_new) {
    FunctionText& code = function_.code;
    entry->second = {code.new_register("b64"), code.new_register("b64"), code.new_register("b64"),
                     code.new_register("b64")};
    code.at_start(move(entry->second, no_object()));
    unassigned_.push_back(pointer.index);
  }
  return entry->second;
}

BoundsOperands BoundsTracker::for_use(const Operand& pointer, BoundsOperands bounds, Statements& statements) {
  const Value value = function_.provenance.of(pointer);
  const Variable* object = value.root.word ? nullptr : value.root.variable;
  // A block's and a thread's own arrays are too near each other for a 64-bit word to be their distance.
  const bool is_small = object != nullptr && !is_in_device_memory(*object);
  if (value.distance == Value::Distance::none || (is_small && value.distance == Value::Distance::possible))
    return bounds;
  bounds.tag = statements.compute("b64", "or.b64", text("{}, {}", bounds.tag, abi::Bounds::may_go_anywhere));
  return bounds;
}

std::string BoundsTracker::assign(const BoundsOperands& to, const Derivation& how, const Operand& destination) {
  FunctionText& code = function_.code;
  if (!how.value.root_varies) return move(to, of(how.value.root));
  switch (how.kind) {
    case How::fixed: return move(to, no_object());
    case How::copied: return move(to, of(*how.first));
    case How::chosen: return select(to, of(*how.first), of(*how.second), code.spell(*how.condition));
    case How::loaded: {
      function_.plan.result.looks_up_buffers = true;
      const std::string tag = text("{}", function_.plan.tag_of({.kind = PointerOrigin::Kind::loaded}));
      return inlined("cuvet_look_up",
                     {{"b64", function_.launch_word(offsetof(abi::Launch, buffers))},
                      {"b64", function_.launch_word(offsetof(abi::Launch, capacity))},
                      {"b64", code.spell(destination)},
                      {"b64", tag}},
                     {{"b64", to.start}, {"b64", to.size}, {"b64", to.tag}, {"b64", to.written}});
    }
    case How::sum:
    case How::minuend: break;
  }
  // A word that lies in no object is taken for the integer.
  const BoundsOperands first = of(*how.first), second = of(*how.second);
  const std::string first_points = code.new_register("pred"), second_points = code.new_register("pred");
  std::string statements = text("setp.ne.u64 {}, {}, 0;\n", second_points, second.size);
  if (how.kind == How::minuend) return statements + select(to, no_object(), first, second_points);
  statements += text("setp.ne.and.u64 {}, {}, 0, {};\n", first_points, first.size, second_points);
  return statements + select(to, second, first, second_points) + select(to, no_object(), to, first_points);
}

void BoundsTracker::finish() {
  // In the order of the instructions, since two assignments may be put behind the same one.
  std::map<std::pair<Index, unsigned>, std::string> assignments;
  while (!unassigned_.empty()) {
    const Index reg = unassigned_.back();
    unassigned_.pop_back();
    for (const Provenance::Assignment& assignment : function_.provenance.assignments(reg)) {
      const Instruction& instruction = function_.body.instructions[assignment.instruction];
      Statements statements(function_.code);
      statements.skip_rest_with(instruction);
      statements.emit("{}", assign(registers_.at(reg), function_.provenance.derive(assignment),
                                   destinations_of(instruction)[assignment.position]));
      assignments[{assignment.instruction, assignment.position}] = statements.finish();
    }
  }
  for (const auto& [where, statements] : assignments) function_.code.after(where.first, statements);
}

// What the caller stored in the word of an argument that the callee uses as a pointer.
const Operand* BoundsTracker::stored_argument(Index call, const Root& wanted) const {
  const std::vector<Instruction>& all = function_.body.instructions;
  const std::vector<Operand>& arguments = all[call].operands[2].items;
  if (wanted.variable->index >= arguments.size()) return nullptr;
  const Operand& argument = arguments[wanted.variable->index];
  if (!argument.is(Operand::Kind::variable)) return &argument;

  for (Index at = call; at-- > function_.body.blocks[all[call].block].begin;) {
    const Instruction& store = all[at];
    if (store.opcode != Opcode::st || store.space() != Space::param || store.operands.size() != 2) continue;
    const Operand& address = store.operands[0];
    if (address.items.front().variable != argument.variable || bits_of(store.type()) != 64) continue;
    const std::span<const Operand> values = elements(store.operands[1]);
    const Bytes offset = wanted.word.value() - address.value;
    if (offset % 8 == 0 && offset / 8 < values.size()) return &values[offset / 8];
  }
  return nullptr;
}

void BoundsTracker::pass_to_callees() {
  FunctionText& code = function_.code;
  for (Index index = 0; index < function_.body.instructions.size(); ++index) {
    const Instruction& call = function_.body.instructions[index];
    if (call.opcode != Opcode::call) continue;
    const Function* callee = function_.plan.program().definition(*call.operands[1].function);
    if (callee == nullptr) continue;

    const std::vector<Root>& wanted = function_.plan.passed_bounds(*callee);
    Statements preparation(code);
    std::vector<std::string> words = {function_.launch()};
    if (function_.plan.is_thorough()) words.push_back(function_.thread().address());
    for (const Root& root : wanted) {
      const Operand* pointer = stored_argument(index, root);
      const BoundsOperands bounds = pointer != nullptr ? for_use(*pointer, of(*pointer), preparation) : no_object();
      words.insert(words.end(), {bounds.start, bounds.size, bounds.tag, bounds.written});
    }
    preparation.emit("{{ .param .align 8 .b8 cuvet_passed[{}];", 8 * words.size());
    for (std::size_t word = 0; word < words.size(); ++word) {
      preparation.emit("st.param.b64 [cuvet_passed+{}], {};", 8 * word, words[word]);
    }
    code.before(index, preparation.finish());

    const Operand& arguments = call.operands[2];
    code.replace(call.operands[1].span,
                 function_.plan.name_of(*callee) + (arguments.span.empty() ? ", (cuvet_passed)" : ""));
    if (!arguments.span.empty())
      code.insert(arguments.span.end - 1, arguments.items.empty() ? "cuvet_passed" : ", cuvet_passed");
    code.insert(call.span.end, " }");
  }
}

}  // namespace cuvet::ptx::instrument
