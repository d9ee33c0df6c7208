#include "ptx/instrument/race_checks.hpp"

#include "ptx/instrument/shadow_probe.hpp"
#include "ptx/instrument/synchronisation.hpp"

namespace cuvet::ptx::instrument {
namespace {

// The function of support/ that traces an access; empty if it needs none.
std::string_view tracer_of(const Rewriting& function, const Instruction& instruction, const MemoryAccess& access,
                           const Phases& phases) {
  // Copies and matrices are left out: a copy lands later than it is issued, and a lane's part of a matrix is not
  // defined.
  const bool is_plain = instruction.opcode == Opcode::ld || instruction.opcode == Opcode::st ||
                        is_atomic(instruction) || instruction.opcode == Opcode::ldmatrix;
  if (!is_plain || !may_be_shared(access, function)) return {};
  const Phases::Company company = phases.company_of(function, instruction, access);
  if (!access.writes) return company.writes || company.atomics ? "cuvet_trace_read" : "";
  if (company.reads) return "cuvet_trace_write_among_reads";
  // A write that leaves a word's value as it was is no race for a read, so the shadow must know of each change.
  return company.writes || phases.is_ever_mixed(function, access) ? "cuvet_trace_write" : "";
}

// A hash of the values that a plain store writes, never any_value.
std::string hash_of(Rewriting& function, Statements& statements, const Instruction& store) {
  const unsigned bits = bits_of(store.type());
  std::string hash = "0";
  const auto mix = [&](const std::string& word) {
    hash = statements.compute("b32", "mad.lo.u32", text("{}, 0x01000193, {}", hash, word));
  };
  for (const Operand& value : elements(store.operands[1])) {
    if (value.is(Operand::Kind::sink) || bits > 64) continue;
    const unsigned held = value.is(Operand::Kind::reg) ? bits_of(function.body.registers[value.index].type) : 64;
    const std::string type = text("b{}", std::max(held, 16U));
    std::string word =
        value.is(Operand::Kind::reg) ? function.code.spell(value) : text("{:#x}", value.bits_as(store.type()));
    if (held != 8) word = statements.compute(type, text("mov.{}", type), word);
    if (bits == 64) mix(statements.compute("b32", "cvt.u32.u64", statements.compute("b64", "shr.u64", word + ", 32")));
    if (held != 32) word = statements.compute("b32", text("cvt.u32.u{}", held), word);
    mix(bits < 32 ? statements.compute("b32", "and.b32", text("{}, {}", word, (1U << bits) - 1)) : word);
  }
  const std::string folded =
      statements.compute("b32", "xor.b32", text("{}, {}", hash, statements.compute("b32", "shr.u32", hash + ", 16")));
  return statements.compute("b32", "and.b32", folded + ", 0x7FFFFFFF");
}

std::vector<std::string_view> tracers_in(const Rewriting& function, const Phases& phases) {
  std::vector<std::string_view> tracers;
  for (const Instruction& instruction : function.body.instructions) {
    for (const MemoryAccess& access : function.accesses(instruction))
      tracers.push_back(tracer_of(function, instruction, access, phases));
  }
  std::erase(tracers, "");
  return tracers;
}

}  // namespace

bool mixes_reads_and_writes(std::span<const Rewriting> functions, const Phases& phases) {
  return std::ranges::any_of(functions, [&](const Rewriting& function) {
    return std::ranges::any_of(tracers_in(function, phases),
                               [](std::string_view tracer) { return tracer != "cuvet_trace_write"; });
  });
}

void check_races(Rewriting& function, ModuleVariables& variables, const Phases& phases) {
  // Many writes that are traced in place would take minutes to compile.
  constexpr std::size_t most_in_place = 48;
  const bool are_few = tracers_in(function, phases).size() <= most_in_place;
  const ValueOf value_of = [&](const Operand& operand) { return function.code.spell(operand); };
  for (Index index = 0; index < function.body.instructions.size(); ++index) {
    const Instruction& instruction = function.body.instructions[index];
    for (const MemoryAccess& access : function.accesses(instruction)) {
      const std::string_view tracer = tracer_of(function, instruction, access, phases);
      if (tracer.empty()) continue;
      Statements statements(function.code);
      const std::string made = is_made(statements, function.code, instruction, access, value_of);
      if (!made.empty()) statements.skip_rest(text("@!{} ", made));
      const std::string address = generic_address_of(base_of(function, variables, access), access, statements);
      if (access.space == Space::generic)
        statements.skip_rest(text("@!{} ", statements.compute("pred", "isspacep.shared", address)));
      const bool has_values = instruction.opcode == Opcode::st && instruction.operands.size() >= 2;
      const std::string value = has_values ? hash_of(function, statements, instruction) : text("{}", abi::any_value);
      const std::string first = statements.resized(statements.compute("b64", "cvta.to.shared.u64", address), 64, 32);
      const std::string check = text("{}", add_check_of(AccessCheck::Kind::race, function, instruction, access));
      const ThreadState& thread = function.thread();
      const std::initializer_list<Typed> arguments = {{"b64", function.launch()},
                                                      {"b64", thread.block},
                                                      {"b32", thread.words},
                                                      {"b32", thread.now},
                                                      {"b32", thread.barrier_time},
                                                      {"b64", thread.written},
                                                      {"b32", first},
                                                      {"b32", text("{}", access.size)},
                                                      {"b32", check},
                                                      {"b32", value}};
      statements.emit("{}", inlined(are_few && tracer == "cuvet_trace_write" ? "cuvet_trace_write_in_place" : tracer,
                                    arguments, {{"b64", thread.written}}));
      function.code.before(index, statements.finish());
    }
  }
}

}  // namespace cuvet::ptx::instrument
