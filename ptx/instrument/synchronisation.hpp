// How the threads of a kernel wait for each other, and so what --thorough can judge in it.
#pragma once

#include "ptx/instrument/memory_accesses.hpp"
#include "ptx/instrument/rewriting.hpp"

namespace cuvet::ptx::instrument {

struct Synchronisation {
  bool needs_slots = false;
  bool follows_barriers = false;  // every block barrier is one for the whole block
  bool checks_races = false;
  bool has_warp_functions = false, has_partial_masks = false;
  bool follows_shared_writes = false;  // only the block's own threads write its shared memory
  std::string unchecked = {};          // as InstrumentedKernel::unchecked
};

Synchronisation synchronisation_of(std::span<const Rewriting> functions);

// Whether a function may end without a `ret`.
bool may_run_off_its_end(const Body& body);

bool is_block_barrier(const Instruction& instruction);
// All threads must reach __syncthreads by the same instruction. Cooperative groups' barrier and named ones are free of
// that.
bool is_syncthreads(const Instruction& barrier);

// Null unless the instruction is a warp function.
const Operand* member_mask_of(const Instruction& instruction);

bool is_whole_warp(const Operand& mask, const Rewriting& function);

// What a thread can reach from an instruction without passing a barrier.
struct Stretch {
  std::vector<Index> instructions;
  std::set<Index> barriers;
};

Stretch stretch_from(const Body& body, std::vector<Index> open);

// Whether an access may be to that memory, as far as the code alone tells.
bool may_be_shared(const MemoryAccess& access, const Rewriting& function);
bool may_be_global(const MemoryAccess& access, const Rewriting& function);

}  // namespace cuvet::ptx::instrument
