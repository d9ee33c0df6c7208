#include "ptx/instrument/synchronisation.hpp"

namespace cuvet::ptx::instrument {
namespace {

// Nothing if only the running kernel can tell.
std::optional<Space> space_of(const MemoryAccess& access, const Rewriting& function) {
  if (access.space != Space::generic) return access.space;
  const Root root = function.provenance.of(access.base()).root;
  if (root.variable == nullptr || (root.word && !function.function.is_kernel)) return {};
  return root.word ? Space::global : root.variable->space;
}

// bar.sync id, count; bar.red result, id, count, predicate; bar.arrive id, count
bool is_for_part_of_block(const Instruction& barrier) {
  return barrier.operands.size() > (barrier.has(Modifier::red) ? 3U : 1U);
}

bool touches_shared(const Instruction& instruction, const Rewriting& function) {
  return std::ranges::any_of(function.accesses(instruction),
                             [&](const MemoryAccess& access) { return may_be_shared(access, function); });
}

bool is_strong(const Instruction& instruction) {
  return is_atomic(instruction) || instruction.has(Modifier::volatile_) || instruction.has(Modifier::relaxed);
}

// A loop that reads shared memory afresh, and neither writes it nor has a barrier, may be waiting for a flag.
bool polls_shared_memory(const Rewriting& function) {
  const std::vector<Instruction>& all = function.body.instructions;
  for (Index end = 0; end < all.size(); ++end) {
    if (all[end].opcode != Opcode::bra) continue;
    bool polls = false, works = false;
    for (Index at = function.body.target(all[end].operands[0]); at < end; ++at) {
      const Instruction& instruction = all[at];
      works |= is_block_barrier(instruction);
      if (!touches_shared(instruction, function)) continue;
      polls |= instruction.opcode == Opcode::ld && is_strong(instruction);
      works |= instruction.opcode == Opcode::st;
    }
    if (polls && !works) return true;
  }
  return false;
}

bool is_fence(const Instruction& instruction) {
  return instruction.opcode == Opcode::membar || instruction.opcode == Opcode::fence;
}

// A thread hands its writes over by a fence and then a flag. A call may lead to the flag, and so may a return.
bool may_raise_flag_after_fence(const Rewriting& function) {
  const std::vector<Instruction>& all = function.body.instructions;
  std::vector<Index> fences;
  for (Index index = 0; index < all.size(); ++index) {
    if (is_fence(all[index])) fences.push_back(index);
  }
  if (!function.function.is_kernel) return !fences.empty();
  return std::ranges::any_of(stretch_from(function.body, fences).instructions, [&](Index index) {
    const Instruction& next = all[index];
    return next.opcode == Opcode::call ||
           (next.opcode != Opcode::ld && is_strong(next) && touches_shared(next, function));
  });
}

struct Features {
  bool shared = false, barrier = false, partial_barrier = false, cluster = false, barrier_object = false;
  bool fence = false, strong_shared = false, lock = false, warp_function = false, partial_mask = false;

  void add(const Instruction& instruction, const Rewriting& function) {
    const Opcode opcode = instruction.opcode;
    barrier |= is_block_barrier(instruction);
    partial_barrier |= is_block_barrier(instruction) && is_for_part_of_block(instruction);
    cluster |= opcode == Opcode::mapa || instruction.space() == Space::shared_cluster;
    barrier_object |= opcode == Opcode::mbarrier_init || opcode == Opcode::barrier_cluster_wait;
    if (const Operand* mask = member_mask_of(instruction)) {
      warp_function = true;
      partial_mask |= !is_whole_warp(*mask, function);
    }
    if (!touches_shared(instruction, function)) return;
    shared = true;
    strong_shared |= is_strong(instruction);
    for (const Modifier modifier :
         {Modifier::cas, Modifier::exch, Modifier::acquire, Modifier::release, Modifier::acq_rel}) {
      lock |= instruction.has(modifier);
    }
  }
};

}  // namespace

bool may_run_off_its_end(const Body& body) {
  if (std::ranges::any_of(body.labels,
                          [&](const Label& label) { return label.instruction == body.instructions.size(); }))
    return true;
  return body.instructions.empty() || body.instructions.back().opcode != Opcode::ret ||
         body.instructions.back().is_guarded();
}

bool is_block_barrier(const Instruction& instruction) {
  return instruction.opcode == Opcode::bar || instruction.opcode == Opcode::barrier;
}

const Operand* member_mask_of(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::shfl:
    case Opcode::vote:
    case Opcode::match:
    case Opcode::redux:
    case Opcode::elect:
      if (!instruction.has(Modifier::sync)) return nullptr;
      [[fallthrough]];
    case Opcode::bar_warp_sync: return instruction.operands.empty() ? nullptr : &instruction.operands.back();
    default: return nullptr;
  }
}

bool is_whole_warp(const Operand& mask, const Rewriting& function) {
  const Value members = function.provenance.of(mask);
  return !members.may_point() && members.constant && static_cast<std::uint32_t>(*members.constant) == ~std::uint32_t{0};
}

bool is_syncthreads(const Instruction& barrier) {
  const std::size_t name = barrier.has(Modifier::red) ? 1 : 0;
  return (barrier.opcode == Opcode::bar || barrier.has(Modifier::aligned)) && name < barrier.operands.size() &&
         barrier.operands[name].is(Operand::Kind::immediate) && barrier.operands[name].value == 0;
}

Stretch stretch_from(const Body& body, std::vector<Index> open) {
  Stretch stretch;
  std::vector<bool> is_seen(body.instructions.size());
  while (!open.empty()) {
    const Index index = open.back();
    open.pop_back();
    if (index >= is_seen.size() || is_seen[index]) continue;
    is_seen[index] = true;
    stretch.instructions.push_back(index);
    const Instruction& instruction = body.instructions[index];
    if (is_block_barrier(instruction)) stretch.barriers.insert(index);
    if (is_block_barrier(instruction) && !instruction.is_guarded()) continue;
    const Block& block = body.blocks[instruction.block];
    if (index + 1 < block.end) {
      open.push_back(index + 1);
    } else {
      for (const Index successor : block.successors) open.push_back(body.blocks[successor].begin);
    }
  }
  return stretch;
}

bool may_be_shared(const MemoryAccess& access, const Rewriting& function) {
  const Space space = space_of(access, function).value_or(Space::shared);
  return space == Space::shared || space == Space::shared_cluster;
}

bool may_be_global(const MemoryAccess& access, const Rewriting& function) {
  return space_of(access, function).value_or(Space::global) == Space::global;
}

Synchronisation synchronisation_of(std::span<const Rewriting> functions) {
  Features features;
  bool declares_shared = false, overlaps_next_launch = false;
  for (const Rewriting& function : functions) {
    for (const Instruction& instruction : function.body.instructions) {
      features.add(instruction, function);
      overlaps_next_launch |= instruction.has(Modifier::launch_dependents);
    }
    features.fence |= may_raise_flag_after_fence(function);
    features.lock |= polls_shared_memory(function);
    const auto is_shared = [](const Variable& variable) { return variable.space == Space::shared; };
    declares_shared |=
        std::ranges::any_of(function.body.variables, is_shared) ||
        std::ranges::any_of(function.body.module_variables_used, [&](auto* used) { return is_shared(*used); });
  }
  const bool uses_shared = features.shared && declares_shared;
  if (!uses_shared && !features.barrier) return {};
  // The launches of a stream use the same slots, one launch after another.
  if (overlaps_next_launch)
    return {.unchecked = "shared memory and barriers in kernels that let the next launch start early"};

  Synchronisation result{.needs_slots = true,
                         .follows_barriers = !features.partial_barrier,
                         .has_warp_functions = features.warp_function,
                         .has_partial_masks = features.partial_mask,
                         .follows_shared_writes = uses_shared && !features.cluster};
  if (features.partial_barrier) {
    result.unchecked = "races and barriers in kernels that use barriers for part of a block";
  } else if (uses_shared && features.cluster) {
    result.unchecked = "races and uninitialised shared memory in kernels that share memory in a cluster";
  } else if (uses_shared && (features.barrier_object || features.lock || (features.fence && features.strong_shared))) {
    result.unchecked = "races in kernels that synchronise with flags, locks or barrier objects in shared memory";
  } else {
    result.checks_races = uses_shared;
  }
  return result;
}

}  // namespace cuvet::ptx::instrument
