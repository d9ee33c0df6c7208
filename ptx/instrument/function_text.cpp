#include "ptx/instrument/function_text.hpp"

#include <charconv>

namespace cuvet::ptx::instrument {
namespace {

void append_without_locations(std::string& to, std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    const std::string_view words = trim(line);
    const bool is_location = (words.starts_with(".loc ") || words.starts_with(".loc\t")) && !contains(words, ";");
    to += is_location ? "\n" : line;
    text.remove_prefix(line.size());
  }
}

bool has_branch(std::string_view statements) { return contains(statements, "bra ") || contains(statements, "call "); }

bool reads_parameter(const Instruction& instruction) {
  return instruction.opcode == Opcode::ld && instruction.space() == Space::param;
}

}  // namespace

std::string FunctionText::new_register(std::string_view type) {
  std::string name = text("%cuvet{}", names_++);
  declarations_ += text("\n.reg .{} {};", type, name);
  return name;
}

std::string FunctionText::new_label() { return text("$cuvet{}", names_++); }

std::string FunctionText::invariant(std::string_view type, std::string_view opcode, const std::string& operands) {
  std::string& name = invariants_[text("{} {}", opcode, operands)];
  if (name.empty()) {
    name = new_register(type);
    start_ += text("{} {}, {};\n", opcode, name, operands);
  }
  return name;
}

std::string FunctionText::local_array(std::string_view name, Bytes size) {
  local_sizes_[name] = std::max(local_sizes_[name], size);
  return invariant("b64", "mov.u64", std::string(name));
}

void FunctionText::before(Index instruction, const std::string& statements) {
  if (has_branch(statements)) branches_.insert(instruction);
  insert(body_.instructions[instruction].span.begin, statements);
}

void FunctionText::after(Index instruction, const std::string& statements) {
  // The reads of a call's results must follow it with nothing between them.
  const std::vector<Instruction>& all = body_.instructions;
  const auto reads_result = [&](Index at) {
    if (at >= all.size() || !reads_parameter(all[at]) || all[at].block != all[instruction].block) return false;
    const Variable* from = all[at].operands.back().items.front().variable;
    return from != nullptr && from->owner == Variable::Owner::body && all[at].scope == all[instruction].scope;
  };
  while (reads_result(instruction) && reads_result(instruction + 1)) ++instruction;
  if (has_branch(statements)) branches_.insert(instruction + 1);
  edits_.push_back({{all[instruction].span.end, all[instruction].span.end}, "\n" + statements, true});
}

void FunctionText::add_parameter(const std::string& declaration) {
  const Span list = function_.parameter_span;
  if (list.empty()) return insert(list.begin, text("({})", declaration));
  insert(list.end - 1, text("{}{}", function_.parameters.empty() ? "" : ",\n", declaration));
}

std::string FunctionText::spell(const Operand& operand) const {
  if (operand.is(Operand::Kind::reg)) return body_.registers[operand.index].name;
  return text("{}", operand.offset());
}

std::string FunctionText::unless_guard_of(const Instruction& instruction) const {
  return text("@{}{} ", instruction.guard_negated ? "" : "!", body_.registers[instruction.guard].name);
}

// The added statements come first in the body, and may name its arrays, wherever those were declared.
void FunctionText::hoist_arrays() {
  std::uint32_t moved_until = 0;
  for (const Variable& variable : body_.variables) {
    if (variable.scope != 0 || variable.space == Space::param || variable.span.begin < moved_until) continue;
    declarations_ += text("\n{}", function_.module->text(variable.span));
    replace(variable.span, "");
    moved_until = variable.span.end;
  }
}

std::string FunctionText::finish() && {
  hoist_arrays();
  for (const auto& [name, size] : local_sizes_) declarations_ += text("\n.local .align 8 .b8 {}[{}];", name, size);
  const std::uint32_t open = function_.body_span.begin + 1;
  edits_.insert(edits_.begin(), {{open, open}, declarations_ + "\n" + start_});
  std::ranges::stable_sort(
      edits_, {}, [](const Edit& edit) { return std::tuple(edit.span.begin, edit.span.end, !edit.ends_instruction); });

  std::string result;
  std::uint32_t position = function_.span.begin;
  for (const Edit& edit : edits_) {
    append_without_locations(result, function_.module->text({position, edit.span.begin}));
    result += edit.with;
    position = edit.span.end;
  }
  append_without_locations(result, function_.module->text({position, function_.span.end}));
  return result + "\n";
}

std::optional<std::int64_t> immediate_of(std::string_view operand) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(operand.data(), operand.data() + operand.size(), value);
  return error == std::errc() && end == operand.data() + operand.size() ? std::optional(value) : std::nullopt;
}

std::string Statements::integer(std::string_view operation, unsigned bits, const std::string& a, const std::string& b) {
  const std::optional<std::int64_t> left = immediate_of(a), right = immediate_of(b);
  if (left && right) {
    const auto x = static_cast<std::uint64_t>(*left), y = static_cast<std::uint64_t>(*right);
    const auto folded = [&](std::uint64_t value) {
      return resized(text("{}", static_cast<std::int64_t>(value)), 64, bits);
    };
    if (operation == "add") return folded(x + y);
    if (operation == "sub") return folded(x - y);
    if (operation == "mul.lo") return folded(x * y);
    if (operation == "and") return folded(x & y);
    if (operation == "shl" && y < bits) return folded(x << y);
  }
  const bool is_bitwise = operation == "and" || operation == "shl";
  return compute(text("b{}", bits), text("{}.{}{}", operation, is_bitwise ? 'b' : 's', bits), text("{}, {}", a, b));
}

std::string Statements::resized(const std::string& value, unsigned from, unsigned to, bool is_signed) {
  if (from == to) return value;
  if (const std::optional<std::int64_t> known = immediate_of(value)) {
    return is_signed ? text("{}", static_cast<std::int32_t>(*known)) : text("{}", static_cast<std::uint32_t>(*known));
  }
  return compute(text("b{}", to), text("cvt.{0}{1}.{0}{2}", is_signed ? 's' : 'u', to, from), value);
}

}  // namespace cuvet::ptx::instrument
