#include "ptx/analysis/effects.hpp"

#include <algorithm>

namespace cuvet::ptx {
namespace {

bool reads_first_operand(const Instruction& i) {
  switch (i.opcode) {
    case Opcode::bar:
    case Opcode::barrier: return !i.has(Modifier::red);
    case Opcode::bar_warp_sync:
    case Opcode::bra:
    case Opcode::brx_idx:
    case Opcode::call:
    case Opcode::nanosleep:
    case Opcode::stackrestore:
    case Opcode::tcgen05_dealloc: return true;
    default: return i.operands[0].is(Operand::Kind::address);
  }
}

bool synchronises(const Instruction& i) {
  constexpr std::array always = {Opcode::atom,
                                 Opcode::shfl,
                                 Opcode::bar,
                                 Opcode::bar_warp_sync,
                                 Opcode::barrier,
                                 Opcode::barrier_cluster_arrive,
                                 Opcode::barrier_cluster_wait,
                                 Opcode::membar,
                                 Opcode::fence,
                                 Opcode::vote,
                                 Opcode::match,
                                 Opcode::activemask,
                                 Opcode::redux,
                                 Opcode::elect,
                                 Opcode::griddepcontrol,
                                 Opcode::mbarrier_init,
                                 Opcode::mbarrier_inval,
                                 Opcode::mbarrier_expect_tx,
                                 Opcode::mbarrier_complete_tx,
                                 Opcode::mbarrier_arrive,
                                 Opcode::mbarrier_arrive_drop,
                                 Opcode::mbarrier_test_wait,
                                 Opcode::mbarrier_try_wait,
                                 Opcode::mbarrier_pending_count,
                                 Opcode::clusterlaunchcontrol_try_cancel,
                                 Opcode::clusterlaunchcontrol_query_cancel};
  return std::ranges::find(always, i.opcode) != always.end() || i.has(Modifier::volatile_) ||
         i.has(Modifier::acquire) || i.has(Modifier::relaxed) || i.has(Modifier::mmio);
}

Effects::Kind kind_of_access(const Instruction& i, const Effects& effects) {
  using Kind = Effects::Kind;
  const bool has_two_addresses =
      i.operands.size() >= 3 && effects.result == nullptr && i.operands[1].is(Operand::Kind::address);
  switch (i.opcode) {
    case Opcode::ld:
    case Opcode::ldu: return effects.result != nullptr ? Kind::load : Kind::opaque;
    case Opcode::st: return effects.result == nullptr && i.operands.size() >= 2 ? Kind::store : Kind::opaque;
    case Opcode::atom:
    case Opcode::red: return Kind::atomic;
    case Opcode::cp_async:
    case Opcode::cp_async_bulk:
    case Opcode::cp_reduce_async_bulk: return has_two_addresses ? Kind::copy : Kind::opaque;
    case Opcode::wmma_load:
    case Opcode::wmma_store: return Kind::tile;
    // The handle of a texture or a surface is written as an address, and is none.
    case Opcode::tex:
    case Opcode::tld4:
    case Opcode::txq:
    case Opcode::suld:
    case Opcode::sust:
    case Opcode::sured:
    case Opcode::suq: return Kind::compute;
    default: return Kind::opaque;
  }
}

}  // namespace

Effects effects_of(const Instruction& i) {
  Effects effects{.synchronises = synchronises(i)};
  if (i.operands.empty()) return effects;
  if (!reads_first_operand(i)) effects.result = i.operands.data();
  for (const Operand& operand : i.operands) {
    if (!operand.is(Operand::Kind::address)) continue;
    effects.address = &operand;
    effects.kind = kind_of_access(i, effects);
    break;
  }
  return effects;
}

std::span<const Operand> destinations_of(const Instruction& i) {
  if (i.opcode == Opcode::call) return parts_of_call(i).results;
  return i.operands.empty() || reads_first_operand(i) ? std::span<const Operand>() : elements(i.operands[0]);
}

Space space_of(const Instruction& i, const Operand& address) {
  // Two spaces are those of the destination and the source. A third address is an mbarrier's.
  const auto position = static_cast<std::size_t>(&address - i.operands.data());
  const Space space = i.spaces.size() < 2 ? i.space() : position < 2 ? i.spaces[position] : Space::shared;
  return space == Space::shared_cluster ? Space::shared : space;
}

CallParts parts_of_call(const Instruction& call) {
  return {call.operands[0].items, call.operands[2].items, call.operands[1].function};
}

bool is_harmless_builtin(const Function* function) {
  const std::string_view name = function != nullptr ? function->name : "";
  return name == "vprintf" || name == "__assertfail" || name == "malloc" || name == "free";
}

}  // namespace cuvet::ptx
