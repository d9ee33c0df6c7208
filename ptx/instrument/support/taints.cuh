// Runs the steps that follow taints; see TaintStep.
#pragma once

#include "ptx/instrument/support/shadow.cuh"

namespace cuvet::abi {

__device__ __forceinline__ std::uint64_t lower(std::uint64_t a, std::uint64_t b) { return a < b ? a : b; }

// The lower of two taints that is set. In a scan, that is the taint of the first unwritten element.
__device__ __forceinline__ std::uint64_t either(std::uint64_t a, std::uint64_t b) { return lower(a - 1, b - 1) + 1; }

__device__ __forceinline__ std::uint64_t as_computed(std::uint64_t taint) {
  return taint != 0 ? taint | Taint::computed : 0;
}

// A tainted value has decided a branch, made an address or gone into a result. `use` is the check that says where.
__device__ __forceinline__ void report_use(const Thread& thread, std::uint64_t taint, std::uint32_t use) {
  const auto check = static_cast<std::uint32_t>((taint & ~Taint::computed) >> Taint::address_bits) - 1;
  report(thread.launch, check, taint % (std::uint64_t{1} << Taint::address_bits), use, 0);
}

__device__ __forceinline__ std::uint64_t address_of(const TaintStep& step, std::uint64_t base) {
  const std::uint64_t address = base + static_cast<std::uint64_t>(std::int64_t{step.offset});
  if (step.is_shared == 0) return address;
  return reinterpret_cast<std::uint64_t>(__cvta_shared_to_generic(static_cast<std::uint32_t>(address)));
}

// Each of `lanes` takes this step together. A value from any other lane counts as defined.
__device__ __forceinline__ std::uint64_t shuffled(const TaintStep& step, std::uint64_t input, std::uint64_t taint,
                                                  std::uint32_t lanes) {
  using Kind = TaintStep::Kind;
  const std::int32_t how = step.size == 0 ? step.offset : static_cast<std::int32_t>(input);
  const std::int32_t own = static_cast<std::int32_t>(thread_index() % 32), by = how & 31, segment = how >> 16 & 31;
  const std::int32_t limit = (own & segment) | (how >> 8 & 31 & ~segment);
  std::int32_t source = step.kind == Kind::shuffled_up       ? own - by
                        : step.kind == Kind::shuffled_down   ? own + by
                        : step.kind == Kind::shuffled_across ? own ^ by
                                                             : (own & segment) | (by & ~segment);
  if (step.kind == Kind::shuffled_up ? source < limit : source > limit) source = own;
  const bool is_here = (lanes >> source & 1) != 0;
  taint = __shfl_sync(lanes, taint, is_here ? source : own);
  return is_here ? taint : 0;
}

// The taint of the step's result.
__device__ __forceinline__ std::uint64_t take(const TaintStep& step, Thread& thread, std::uint64_t input,
                                              const std::uint64_t* slots) {
  using Kind = TaintStep::Kind;
  const std::uint64_t a = slots[step.from[0]], b = slots[step.from[1]], c = slots[step.from[2]];
  const std::int32_t first_word = step.offset / 4, last_word = (step.offset + step.size - 1) / 4;
  switch (step.kind) {
    case Kind::moved: return lower(lower(a, b), c);
    case Kind::computed: return as_computed(either(either(a, b), c));
    case Kind::difference: return (a ^ b) << 1 == 0 ? 0 : as_computed(either(a, b));
    case Kind::joined: return lower(a, b) & ~Taint::computed;
    case Kind::chosen: return either(static_cast<std::uint32_t>(input) != 0 ? a : b, c);
    case Kind::shuffled_up:
    case Kind::shuffled_down:
    case Kind::shuffled_across:
    case Kind::shuffled_from: break;
    case Kind::loaded: return taint_at(thread, address_of(step, input), step.size, step.check);
    case Kind::received: return thread.has_taints != 0 ? lower(thread.passed[first_word], thread.passed[last_word]) : 0;
    case Kind::passed: thread.passed[first_word] = thread.passed[last_word] = a; break;
    case Kind::used:
    case Kind::stored: {
      // A result leaves the kernel in global memory.
      const bool is_result = (a & Taint::computed) != 0 && is_global(address_of(step, input));
      if (step.kind == Kind::used ? a != 0 : is_result) report_use(thread, a, step.check);
      if (step.kind == Kind::stored) mark_written(thread, address_of(step, input), step.size, a);
    }
  }
  return 0;
}

// Takes the steps [first, end) of a function's table. `place` is the address of its TaintFrame in local memory. Returns
// whether the thread has had a taint, and so must take all later steps too. Until then the slots hold nothing.
extern "C" __device__ __noinline__ std::uint64_t cuvet_follow_taints(Thread* thread, std::uint64_t place,
                                                                     const TaintStep* table, std::uint32_t first,
                                                                     std::uint32_t end, std::uint32_t has_slots,
                                                                     std::uint32_t lanes) {
  TaintFrame& frame = *static_cast<TaintFrame*>(__cvta_local_to_generic(place));
  auto* slots = reinterpret_cast<std::uint64_t*>(&frame + 1);
#pragma unroll 1
  for (std::int32_t slot = has_slots == 0 ? table->offset : 0; slot-- > 0;) slots[slot] = 0;
#pragma unroll 1
  for (const TaintStep* step = table + first; step != table + end; ++step) {
    const std::uint64_t input = frame.inputs[step->input];
    const std::uint64_t from_lane = step->is_shuffle() ? shuffled(*step, input, slots[step->from[0]], lanes) : 0;
    if (step->guard != TaintStep::unguarded && static_cast<std::uint32_t>(frame.inputs[step->guard]) == 0) continue;
    slots[step->to] = from_lane | take(*step, *thread, input, slots);
    if (slots[step->to] == 0 || thread->has_taints != 0) continue;
    thread->has_taints = 1;
#pragma unroll 1
    for (std::uint64_t& word : thread->passed) word = 0;
  }
  return thread->has_taints;
}

}  // namespace cuvet::abi
