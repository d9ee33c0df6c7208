#include "ptx/instrument/shadow_probe.hpp"

namespace cuvet::ptx::instrument {

Base base_of(Rewriting& function, ModuleVariables& variables, const MemoryAccess& access) {
  const Operand& base = access.base();
  const bool is_shared = access.space == Space::shared || access.space == Space::shared_cluster;
  if (base.is(Operand::Kind::reg))
    return {function.code.spell(base), function.bits_of_register(base.index) == 64 ? 64U : 32U, is_shared};
  if (!base.is(Operand::Kind::variable))
    return {function.code.invariant("b64", "mov.u64", function.code.spell(base)), 64, is_shared};
  if (!is_shared) return {variables.generic_address(function, *base.variable)};
  return {function.code.invariant("b32", "mov.u32", variables.name_of(*base.variable)), 32, true};
}

std::string generic_address_of(const Base& base, const MemoryAccess& access, Statements& statements) {
  const std::string address = statements.resized(
      statements.integer("add", base.bits, base.value, text("{}", access.address->offset())), base.bits, 64, false);
  return base.is_shared ? statements.compute("b64", "cvta.shared.u64", address) : address;
}

std::uint32_t add_check_of(AccessCheck::Kind kind, Rewriting& function, const Instruction& instruction,
                           const MemoryAccess& access) {
  const AccessSite site{frames_of(function.function, instruction), access.reads, access.writes, access.alignment,
                        access.element};
  PointerOrigin origin = function.plan.origin_of(function.provenance.of(access.base()).root, function.function);
  if (access.space == Space::shared) origin.space = MemorySpace::shared;
  return function.plan.add_check(kind, site, access.size, std::move(origin));
}

std::string ShadowProbe::unless_suspect(const std::string& predicate) {
  return statements_.both(predicate, statements_.compute("pred", "not.pred", script_.suspect()));
}

// A word of shared memory has a byte of state. Accesses through one base share the arithmetic on it.
void ShadowProbe::in_shared(Action action, const std::string& is_made) {
  std::string address = base_.is_shared ? base_.value : statements_.compute("b64", "cvta.to.shared.u64", base_.value);
  address = statements_.resized(address, base_.bits, 32);
  std::int64_t offset = access_.address->offset();
  if (offset % 4 != 0) address = compute("b32", "add.s32", address, std::exchange(offset, 0));
  // In a cluster the high bits name the block. The base alone may lie below the window.
  const std::string word = compute("b32", "shr.s32", compute("b32", "shl.b32", address, 8), 10);

  const ThreadState& thread = function_.thread();
  const std::string has_shadow = statements_.both(
      is_made, compute("pred", "setp.lt.u32", compute("b32", "add.s32", word, offset / 4), thread.words));
  const std::string state = text("[{}+{}]", compute("b64", "add.s64", thread.block, statements_.resized(word, 32, 64)),
                                 std::int64_t{sizeof(abi::BlockState)} + offset / 4);

  const Bytes bits = 8 * std::clamp<Bytes>(access_.size / 4, 1, 4);
  const std::uint32_t all_clean = 0x0101'0101U * static_cast<unsigned>(abi::WordState::clean) >> (32 - bits);
  const std::string states = statements_.compute("b32", "mov.b32", text("{}", all_clean));
  if (action == Action::mark)
    return statements_.emit("@{} st.global.u{} {}, {};", unless_suspect(has_shadow), bits, state, states);
  statements_.emit("@{} ld.global.u{} {}, {};", has_shadow, bits, states, state);
  script_.suspect_if(compute("pred", "setp.ne.u32", states, all_clean), statements_);
}

// A byte of a buffer has a bit. An old copy of the bits in a cache is harmless, since none is ever cleared.
void ShadowProbe::in_global(Action action, const std::string& is_made, const BoundsOperands& bounds) {
  const std::string address = generic_address_of(base_, access_, statements_);
  const std::string offset = compute("b64", "sub.s64", address, bounds.start),
                    low = statements_.resized(offset, 64, 32);
  // An element is tainted only if none of its bytes is written, so its first one clears it.
  std::uint32_t mask = 0;
  for (Bytes at = 0; at < access_.size; at += action == Action::test ? access_.element : 1) mask |= 1U << at;
  std::string is_inside = compute("pred", "setp.lt.u64", offset, bounds.size);
  if (mask != 1)
    is_inside = statements_.both(is_inside,
                                 compute("pred", "setp.eq.u32", compute("b32", "and.b32", low, access_.size - 1), 0));

  const std::string has_bitmap =
      statements_.both(statements_.both(is_made, is_inside), compute("pred", "setp.ne.u64", bounds.written, 0));
  const std::string index = statements_.resized(compute("b64", "shr.u64", offset, 5), 64, 32);
  const std::string word = statements_.compute("b64", "mad.wide.u32", text("{}, 4, {}", index, bounds.written));
  const std::string marks = statements_.compute("b32", "mov.b32", "-1");
  statements_.emit("@{} ld.global.u32 {}, [{}];", has_bitmap, marks, word);
  const std::string bits = statements_.compute("b32", "shf.l.wrap.b32", text("0, {}, {}", mask, low));
  const std::string lacks_some =
      compute("pred", "setp.ne.u32", compute("b32", "and.b32", statements_.compute("b32", "not.b32", marks), bits), 0);

  script_.suspect_if(statements_.both(is_made, statements_.compute("pred", "not.pred", is_inside)), statements_);
  if (action == Action::test) return script_.suspect_if(lacks_some, statements_);
  statements_.emit("@{} red.global.or.b32 [{}], {};", unless_suspect(lacks_some), word, bits);
}

}  // namespace cuvet::ptx::instrument
