#include "ptx/instrument/module_variables.hpp"

#include "ptx/instrument/memory_accesses.hpp"
#include "ptx/instrument/refusal.hpp"

namespace cuvet::ptx::instrument {

ModuleVariables::ModuleVariables(KernelPlan& plan, std::span<Rewriting> functions) : plan_(plan) {
  for (const Rewriting& function : functions) {
    for (const Instruction& instruction : function.body.instructions) {
      for (const MemoryAccess& access : function.accesses(instruction)) {
        const Root root = function.provenance.of(access.base()).root;
        if (access.writes && root.variable != nullptr && !root.word) written_.insert(&plan.definition(*root.variable));
      }
    }
  }
}

// The driver does not know the compiler's own variables by name: string literals, and the tables of the math library.
bool ModuleVariables::can_copy(const Variable& definition) const {
  constexpr Bytes largest = 65536;
  return definition.has_initializer && definition.relocations.empty() && definition.size <= largest &&
         !definition.managed && !written_.contains(&definition);
}

std::string ModuleVariables::name_of(const Variable& variable) {
  const Variable& definition = plan_.definition(variable);
  if (definition.owner != Variable::Owner::module && !is_in_device_memory(definition)) {
    if (definition.scope != 0) throw Refusal("declare an array in inline PTX");
    return std::string(definition.name);
  }
  const auto [entry, is_new] = names_.try_emplace(&definition, text("cuvet_variable{}", names_.size()));
  if (!is_new) return entry->second;

  const std::string array = text(".align {} .b8 {}", definition.alignment, entry->second);
  if (definition.is_dynamic_shared()) {
    declarations_ += text(".extern .shared {}[];\n", array);
  } else if (definition.space == Space::shared) {
    declarations_ += text(".shared {}[{}];\n", array, definition.size);
  } else if (is_in_device_memory(definition)) {
    std::string bytes = definition.initial.empty() ? "0" : "";
    for (const std::uint8_t byte : definition.initial) bytes += text("{}{}", bytes.empty() ? "" : ",", byte);
    declarations_ += text(".global {}[{}] = {{{}}};\n", array, definition.size, bytes);
  } else {
    throw Refusal(text("use a `.{}` variable at module scope", spelling(definition.space)));
  }
  return entry->second;
}

std::string ModuleVariables::generic_address(Rewriting& function, const Variable& variable) {
  const Variable& definition = plan_.definition(variable);
  FunctionText& code = function.code;
  if (!is_in_device_memory(definition)) {
    const std::string address = code.invariant("b64", "mov.u64", name_of(definition));
    return code.invariant("b64", text("cvta.{}.u64", spelling(definition.space)), address);
  }
  if (kind_of(definition.type) == TypeKind::opaque) throw Refusal("use a texture or surface reference");

  const bool has_copy = can_copy(definition);
  std::string original = function.launch_word(plan_.place_of_variable(definition, has_copy));
  if (!has_copy) return original;
  const std::string copy = code.invariant("b64", "mov.u64", name_of(definition));
  const std::string is_absent = code.invariant("pred", "setp.eq.u64", text("{}, 0", original));
  return code.invariant("b64", "selp.b64", text("{}, {}, {}", copy, original, is_absent));
}

std::string ModuleVariables::spell(Rewriting& function, const Operand& operand) {
  if (!is_in_device_memory(*operand.variable)) {
    const std::string name = name_of(*operand.variable);
    return operand.value != 0 ? text("{}+{}", name, operand.offset()) : name;
  }
  const std::string address = generic_address(function, *operand.variable);
  return operand.value != 0 ? function.code.invariant("b64", "add.s64", text("{}, {}", address, operand.offset()))
                            : address;
}

void ModuleVariables::redirect(Rewriting& function, const Instruction& instruction, const Operand& operand) {
  for (const Operand& item : operand.items) redirect(function, instruction, item);
  if (!operand.is(Operand::Kind::variable)) return;
  const Variable& variable = *operand.variable;

  const bool is_moved = instruction.opcode == Opcode::mov || instruction.opcode == Opcode::cvta;
  if (is_in_device_memory(variable) && is_moved && bits_of(instruction.type()) != 64)
    throw Refusal("hold a __constant__ address in 32 bits");
  if (is_in_device_memory(variable) || variable.owner == Variable::Owner::module)
    function.code.replace(operand.span, spell(function, operand));
}

void ModuleVariables::redirect(Rewriting& function) {
  for (const Instruction& instruction : function.body.instructions) {
    for (const Operand& operand : instruction.operands) redirect(function, instruction, operand);
    if (instruction.space() != Space::constant) continue;
    if (instruction.opcode == Opcode::isspacep) throw Refusal("ask whether a pointer is to constant memory");
    const std::string_view mnemonic = function.function.module->text(instruction.mnemonic);
    const std::string_view space = instruction.opcode == Opcode::ld ? ".global.nc" : ".global";
    function.code.replace(instruction.mnemonic, replace_all(mnemonic, ".const", space));
  }
}

}  // namespace cuvet::ptx::instrument
