#include "ptx/instrument/passed_taints.hpp"

namespace cuvet::ptx::instrument {
namespace {

// The address of a load or a store that names a parameter; else null.
const Operand* parameter_address(const Instruction& instruction, Opcode opcode) {
  if (instruction.opcode != opcode || instruction.space() != Space::param || instruction.operands.size() != 2)
    return nullptr;
  const Operand& address = instruction.operands[opcode == Opcode::ld ? 1 : 0];
  return address.items.size() == 1 && named_variable(address) != nullptr ? &address : nullptr;
}

// Which of a call's arguments or results an address names.
std::optional<std::size_t> position_in(std::span<const Operand> list, const Operand* address) {
  if (address == nullptr) return {};
  const auto found = std::ranges::find(list, named_variable(*address), &Operand::variable);
  return found != list.end() ? std::optional<std::size_t>(found - list.begin()) : std::nullopt;
}

bool has_room(Bytes offset, Bytes size) { return size <= 8 && offset <= Bytes{4} * abi::Thread::passed_words - size; }

}  // namespace

PassedTaints::PassedTaints(Rewriting& function, TaintScript& script)
    : function_(function), script_(script), is_within_call_(function.body.instructions.size()) {
  bool is_before_calls = true;
  for (Index index = 0; index < function.body.instructions.size(); ++index) {
    const Instruction& instruction = function.body.instructions[index];
    is_before_calls &=
        instruction.opcode != Opcode::call && instruction.block == 0 && function.body.blocks[0].predecessors.empty();
    if (instruction.opcode == Opcode::call) find_call(index);
    if (!function.function.is_kernel) find_own(index, is_before_calls);
  }
}

void PassedTaints::find_call(Index call) {
  const std::vector<Instruction>& all = function_.body.instructions;
  const Block& block = function_.body.blocks[all[call].block];
  const CallParts parts = parts_of_call(all[call]);
  const Function* callee = parts.callee != nullptr ? function_.plan.program().definition(*parts.callee) : nullptr;

  Index first = call, last = call;
  Places arguments;
  for (Index at = call; at-- > block.begin && all[at].opcode != Opcode::call;) {
    const Operand* address = parameter_address(all[at], Opcode::st);
    const std::optional<std::size_t> position = position_in(parts.arguments, address);
    if (!position) continue;
    first = at;
    if (callee != nullptr && *position < callee->parameters.size())
      arguments[at] = callee->parameters[*position].offset + address->value;
  }
  for (Index at = call + 1; at < block.end && all[at].opcode != Opcode::call; ++at) {
    const Operand* address = parameter_address(all[at], Opcode::ld);
    if (!position_in(parts.results, address)) break;
    last = at;
    if (callee != nullptr && parts.results.size() == 1) received_[at] = address->value;
  }
  passed_[first] = arguments;
  std::fill(is_within_call_.begin() + first, is_within_call_.begin() + last + 1, true);
  if (!is_harmless_builtin(parts.callee)) call_ends_.insert(last);
}

// A call overwrites the taints that the function was passed.
void PassedTaints::find_own(Index index, bool is_before_calls) {
  const Instruction& instruction = function_.body.instructions[index];
  const Operand* loaded = parameter_address(instruction, Opcode::ld);
  if (loaded != nullptr && is_before_calls && named_variable(*loaded)->owner == Variable::Owner::parameters)
    received_[index] = named_variable(*loaded)->offset + loaded->value;
  const Operand* stored = parameter_address(instruction, Opcode::st);
  if (stored != nullptr && named_variable(*stored)->owner == Variable::Owner::results)
    passed_[index][index] = stored->value;
}

void PassedTaints::pass(Index instruction, const Taints& taints, Statements& statements) {
  const auto found = passed_.find(instruction);
  if (found == passed_.end()) return;
  const std::vector<Instruction>& all = function_.body.instructions;
  script_.make_room(statements);
  script_.begin(all[instruction], statements);
  for (const auto& place : found->second) {
    const Index index = place.first;
    Bytes offset = place.second;
    const Bytes size = size_of(all[index].type());
    for (const Operand& value : elements(all[index].operands[1])) {
      // A value that is computed among the stores has no taint yet, and one of less than a word shares its place.
      const auto assigns_it = [&](const Provenance::Assignment& a) {
        return a.instruction >= instruction && a.instruction < index;
      };
      const bool is_known = size >= 4 && value.is(Operand::Kind::reg) &&
                            std::ranges::none_of(function_.provenance.assignments(value.index), assigns_it);
      if (has_room(offset, size))
        script_.add({.kind = Step::Kind::passed,
                     .from = {is_known ? taints.of(value) : clean},
                     .offset = static_cast<std::int64_t>(offset),
                     .size = size});
      offset += size;
    }
  }
  if (is_within_call(instruction)) script_.run(statements);
}

void PassedTaints::receive(Index load, const Taints& taints) {
  const Instruction& instruction = function_.body.instructions[load];
  const Bytes size = size_of(instruction.type());
  for (Bytes offset = received_.at(load); const Operand& destination : destinations_of(instruction)) {
    const Step::Kind kind = has_room(offset, size) ? Step::Kind::received : Step::Kind::moved;
    if (taints.of(destination) != clean)
      script_.add(
          {.kind = kind, .to = taints.of(destination), .offset = static_cast<std::int64_t>(offset), .size = size});
    offset += size;
  }
}

}  // namespace cuvet::ptx::instrument
