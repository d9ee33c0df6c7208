#include "ptx/instrument/support.hpp"

#include "model/instrumented_abi.hpp"
#include "ptx/analysis/effects.hpp"
#include "ptx/program.hpp"

namespace cuvet::ptx::instrument {
namespace {

// The compiler's hints about unused bytes need a newer PTX than a kernel may have.
const Program& support_program() {
  static const Program program(replace_all(
#include "generated/support.ptx.inc"
      , ".pragma \"used_bytes_mask", "// "));
  return program;
}

// What replaces an instruction of an inlined function; empty if it stays. Arguments and results lie in registers.
std::string in_place_of(const Instruction& instruction, const Function& function) {
  const Body& body = function.body();
  const std::string guard = !instruction.is_guarded() ? ""
                                                      : text("@{}{} ", instruction.guard_negated ? "!" : "",
                                                             body.registers[instruction.guard].name);
  if (instruction.opcode == Opcode::ret) return guard + "bra cuvet_end;";
  if ((instruction.opcode != Opcode::ld && instruction.opcode != Opcode::st) || instruction.space() != Space::param)
    return {};
  const Operand& address = instruction.operands[instruction.opcode == Opcode::ld ? 1 : 0];
  const Variable& variable = *named_variable(address);
  if (variable.owner == Variable::Owner::parameters) {
    const Register& to = body.registers[instruction.operands[0].index];
    return text("{}cvt.u{}.u{} {}, cuvet_in{};", guard, bits_of(to.type), bits_of(instruction.type()), to.name,
                variable.index);
  }
  if (variable.owner != Variable::Owner::results) return {};
  std::string moves;
  for (Bytes word = address.value / 8; const Operand& value : elements(instruction.operands[1]))
    moves += text("{}mov.b64 cuvet_out{}, {};", guard, word++, function.module->text(value.span));
  return moves;
}

std::string inlined_body_of(const Function& function) {
  std::string result;
  std::uint32_t position = function.body_span.begin;
  for (const Instruction& instruction : function.body().instructions) {
    const std::string replacement = in_place_of(instruction, function);
    if (replacement.empty()) continue;
    result += text("{}{}", function.module->text({position, instruction.span.begin}), replacement);
    position = instruction.span.end;
  }
  return text("{}{}\ncuvet_end:\n", result, function.module->text({position, function.body_span.end}));
}

}  // namespace

std::string call_of(std::string_view function, std::initializer_list<Typed> arguments, const std::string& result) {
  std::string statements = "{\n";
  std::vector<std::string> names;
  for (const auto& [type, value] : arguments) {
    names.push_back(text("cuvet_argument{}", names.size()));
    statements += text(".param .{0} {1}; st.param.{0} [{1}], {2};\n", type, names.back(), value);
  }
  if (result.empty()) return statements + text("call {}, ({});\n}}\n", function, join(names, ", "));
  return statements +
         text(".param .b64 cuvet_result;\ncall (cuvet_result), {}, ({});\nld.param.b64 {}, [cuvet_result];\n}}\n",
              function, join(names, ", "), result);
}

std::string inlined(std::string_view function, std::initializer_list<Typed> arguments,
                    std::initializer_list<Typed> results) {
  std::string before = "{\n", after;
  for (std::size_t number = 0; const auto& [type, value] : arguments)
    before += text(".reg .{0} cuvet_in{1}; mov.{0} cuvet_in{1}, {2};\n", type, number++, value);
  for (std::size_t number = 0; const auto& [type, value] : results) {
    before += text(".reg .b64 cuvet_out{};\n", number);
    after += text("cvt.u{}.u64 {}, cuvet_out{};\n", type.substr(1), value, number++);
  }
  return before + inlined_body_of(*support_program().function(function)) + after + "}\n";
}

std::string support_for(std::string_view code, std::size_t checks, std::string_view directives) {
  const Module& module = *support_program().modules().front();
  std::string result = text(".global .align 8 .u64 cuvet_stamps[{}];\n", checks + 1);
  if (contains(code, "cuvet_hints")) result += text(".global .align 4 .u32 cuvet_hints[{}];\n", 1U << abi::hint_bits);
  std::vector<std::string> entries;
  for (const Function& called : module.functions()) {
    if (!contains(code, text("{},", called.name))) continue;
    entries.emplace_back(called.name);
    const std::string_view head = module.text({called.span.begin, called.body_span.begin});
    result += text("{}{}{}\n", head.substr(head.find(".func")), directives, module.text(called.body_span));
  }
  // A function whose address is taken is called by the standard convention. With any other, the compiler may run out of
  // predicate registers, and refuse the module.
  if (!entries.empty())
    result += text(".global .u64 cuvet_entries[{}] = {{{}}};\n", entries.size(), join(entries, ", "));
  return result;
}

}  // namespace cuvet::ptx::instrument
