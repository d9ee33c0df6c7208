#include "ptx/analysis/ordering.hpp"

#include "ptx/analysis/effects.hpp"

namespace cuvet::ptx {
namespace {

bool reaches_beyond_block(const Instruction& i) { return i.space() == Space::global || i.space() == Space::generic; }

bool is_wide_fence(const Instruction& i) {
  return (i.opcode == Opcode::membar || i.opcode == Opcode::fence) && !i.has(Modifier::cta);
}

void mark_registers(const Operand& operand, std::vector<bool>& marked) {
  if (operand.is(Operand::Kind::reg)) marked[operand.index] = true;
  for (const Operand& item : operand.items) mark_registers(item, marked);
}

std::vector<bool> registers_read(const Body& body) {
  std::vector<bool> read(body.registers.size());
  for (const Instruction& i : body.instructions) {
    const Operand* result = effects_of(i).result;
    for (const Operand& operand : i.operands) {
      if (&operand != result) mark_registers(operand, read);
    }
  }
  return read;
}

// A counter hands out tickets. A thread that waits with an atomic must leave the value as it is.
bool only_counts(const Instruction& i) {
  const Operand& amount = i.operands.back();
  return i.has(Modifier::inc) || i.has(Modifier::dec) ||
         (i.has(Modifier::add) && amount.is(Operand::Kind::immediate) && amount.value != 0);
}

// `is_paced` says that the loop has a fence or a sleep, which makes the compiler load even a plain variable again.
bool may_see_new_value(const Instruction& i, bool is_paced, const std::vector<bool>& read) {
  const Effects effects = effects_of(i);
  if (effects.result == nullptr || effects.address == nullptr || !reaches_beyond_block(i)) return false;
  if (effects.kind == Effects::Kind::atomic)
    return !only_counts(i) && (!effects.result->is(Operand::Kind::reg) || read[effects.result->index]);
  return effects.kind == Effects::Kind::load &&
         (is_paced || strength_of(i) == Strength::flag || i.has(Modifier::cv) || i.has(Modifier::cg));
}

}  // namespace

Strength strength_of(const Instruction& access) {
  if (access.opcode == Opcode::atom || access.opcode == Opcode::red || access.opcode == Opcode::cp_reduce_async_bulk)
    return Strength::atomic;
  constexpr std::array modifiers = {Modifier::volatile_, Modifier::relaxed, Modifier::acquire, Modifier::release,
                                    Modifier::mmio};
  return std::ranges::any_of(modifiers, [&](Modifier m) { return access.has(m); }) ? Strength::flag : Strength::plain;
}

std::vector<const Instruction*> polls_of(const Function& function) {
  const Body& body = function.body();
  const std::vector<Instruction>& code = body.instructions;
  const std::vector<bool> read = registers_read(body);
  std::vector<const Instruction*> polls;
  // Each run of overlapping loops, from the last to the first. A device function may be called in a loop.
  for (std::size_t end = code.size(); end > 0;) {
    std::size_t begin = end - 1;
    bool is_loop = false;
    for (std::size_t at = end; at-- > begin;) {
      if (code[at].opcode != Opcode::bra || body.target(code[at].operands[0]) > at) continue;
      begin = std::min<std::size_t>(begin, body.target(code[at].operands[0]));
      is_loop = true;
    }
    const std::span part = std::span(code).subspan(begin, end - begin);
    const bool is_paced = is_loop && std::ranges::any_of(part, [](const Instruction& i) {
                            return is_wide_fence(i) || i.opcode == Opcode::nanosleep;
                          });
    for (const Instruction& i : part) {
      if ((is_loop || !function.is_kernel) && may_see_new_value(i, is_paced, read)) polls.push_back(&i);
    }
    end = begin;
  }
  return polls;
}

bool may_publish(const Function& function) {
  return std::ranges::any_of(function.body().instructions, [](const Instruction& i) {
    const bool sets_flag = i.opcode == Opcode::st ? strength_of(i) == Strength::flag
                                                  : i.has(Modifier::release) || i.has(Modifier::acq_rel) ||
                                                        (i.opcode == Opcode::atom && i.has(Modifier::exch));
    return is_wide_fence(i) || (sets_flag && reaches_beyond_block(i));
  });
}

}  // namespace cuvet::ptx
