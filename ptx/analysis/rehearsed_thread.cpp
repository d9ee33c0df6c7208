#include "ptx/analysis/rehearsed_thread.hpp"

#include "ptx/analysis/arithmetic.hpp"
#include "ptx/analysis/ordering.hpp"

namespace cuvet::ptx {
namespace {

// Past `loop_steps`, loops are skipped, so that what follows a long one is still seen.
constexpr std::size_t loop_steps = 30'000, max_steps = 45'000, probe_steps = 1000, max_calls = 32, max_accesses = 2000;
// Below this a value is a number, and is not taken for the base of an address if the other operand may be.
constexpr std::uint64_t smallest_address = 1 << 20;
constexpr Bytes bulk_alignment = 16, max_copy_size = 1 << 24;

// brx.idx ends no thread, but a rehearsal does not follow it.
bool ends_rehearsal(const Instruction& i) {
  return i.opcode == Opcode::ret || i.opcode == Opcode::exit || i.opcode == Opcode::trap ||
         i.opcode == Opcode::brx_idx || i.opcode == Opcode::brkpt;
}

std::optional<Index> branch_target(const Body& body, const Instruction& i) {
  return i.opcode == Opcode::bra ? std::optional(body.target(i.operands[0])) : std::nullopt;
}

bool calls(const Instruction& i, std::string_view name) {
  const Function* callee = parts_of_call(i).callee;
  return callee != nullptr && callee->name == name;
}

std::optional<std::uint64_t> low_bits(std::optional<std::uint64_t> value, unsigned bits) {
  return value ? std::optional(truncated(*value, bits)) : std::nullopt;
}

}  // namespace

RehearsedThread::RehearsedThread(const RehearsedLaunch& launch, const Position& position, AccessLog* log)
    : launch_(launch), log_(log), memory_(launch.input), steps_(log != nullptr ? 0 : max_steps - probe_steps) {
  const auto narrow = [](std::uint64_t n) { return static_cast<std::uint32_t>(n); };
  const Dim3& block = launch.block;
  block_index_ = {narrow(position[0] / block.x), narrow(position[1] / block.y), narrow(position[2] / block.z)};
  thread_index_ = {narrow(position[0] % block.x), narrow(position[1] % block.y), narrow(position[2] % block.z)};
}

bool RehearsedThread::run(RehearsedAccess::Thread which) {
  if (log_ != nullptr) log_->start_thread(which, block_index_, thread_index_);
  const Body& body = launch_.kernel.body();
  CallFrame frame{body, std::vector<Value>(body.registers.size())};
  for (const Variable& parameter : launch_.kernel.parameters)
    frame.addresses[&parameter] = arguments_base + parameter.offset;
  execute(launch_.kernel, frame);
  return has_work_;
}

bool RehearsedThread::execute(const Function& function, CallFrame& frame) {
  if (!frame.body.understood()) return false;
  const std::vector<Instruction>& code = frame.body.instructions;
  stack_.push_back({&function});
  for (Index pc = 0; pc < code.size();) {
    if (++steps_ > max_steps) return false;
    const Instruction& i = code[pc];
    stack_.back().instruction = &i;
    std::optional<std::uint64_t> guard = i.is_guarded() ? frame.registers[i.guard].bits : 1;
    // A search for a possible access goes straight on, into the code that an undecided branch may pass over.
    if (!guard && launch_.input.sought && launch_.input.sought->possible)
      guard = (i.opcode == Opcode::bra || ends_rehearsal(i)) == i.guard_negated;
    const bool runs = guard && (*guard != 0) != i.guard_negated;
    const std::optional<Index> target = branch_target(frame.body, i);
    if (!guard || (runs && steps_ > loop_steps && target && *target <= pc)) {
      if (!skip_undecided(frame, pc)) return false;
    } else if (!runs) {
      ++pc;
    } else if (target) {
      pc = *target;
    } else if (i.opcode == Opcode::ret) {
      break;
    } else if (ends_rehearsal(i) || (i.opcode == Opcode::call && !call(frame, i))) {
      return false;
    } else {
      if (i.opcode != Opcode::call) step(frame, i);
      ++pc;
    }
  }
  stack_.pop_back();
  return true;
}

// Moves `pc` to where the paths from an undecided instruction meet again, forgetting whatever either may change.
bool RehearsedThread::skip_undecided(CallFrame& frame, Index& pc) {
  const std::vector<Instruction>& code = frame.body.instructions;
  const Index begin = std::min(pc, branch_target(frame.body, code[pc]).value_or(pc));
  Index end = pc + 1, farthest = 0;
  for (Index at = begin; at < end; ++at, ++steps_) {
    const Instruction& i = code[at];
    const std::optional<Index> target = branch_target(frame.body, i);
    if (ends_rehearsal(i) || (i.opcode == Opcode::call && !calls(i, "vprintf")) || target.value_or(begin) < begin)
      return false;
    farthest = std::max(farthest, target.value_or(0));
    end = std::max(end, farthest);
    forget_effects(frame, i, effects_of(i));
  }
  const Instruction& last = code[end - 1];
  if (farthest < end && last.opcode == Opcode::bra && !last.is_guarded()) return false;  // a loop with no way out
  pc = end;
  return true;
}

void RehearsedThread::forget_effects(CallFrame& frame, const Instruction& i, const Effects& effects) {
  if (effects.result != nullptr) assign(frame, *effects.result, {});
  if (effects.synchronises) memory_.forget_global();
  if (effects.kind == Effects::Kind::compute || effects.kind == Effects::Kind::load) return;
  if (i.opcode == Opcode::wmma_load) return;

  const Space written = space_of(i, *effects.address);
  if (written == Space::generic || written == Space::local) memory_.forget_private();
  if (written == Space::generic || written == Space::global) memory_.forget_global();
  if (written == Space::param)
    memory_.store({value_of(frame, *effects.address).bits}, size_of(i.type()) * i.vector, {});
}

bool RehearsedThread::call(CallFrame& caller, const Instruction& i) {
  const CallParts parts = parts_of_call(i);
  const auto is_variable = [](const Operand& operand) { return operand.variable != nullptr; };
  if (!std::ranges::all_of(parts.arguments, is_variable) || !std::ranges::all_of(parts.results, is_variable))
    return false;
  const Function* callee = parts.callee != nullptr ? launch_.program.definition(*parts.callee) : nullptr;
  if (callee == nullptr) {
    for (const Operand& result : parts.results) memory_.store(address_of(caller, *result.variable), 16, {});
    return is_harmless_builtin(parts.callee) && !calls(i, "__assertfail");
  }
  if (stack_.size() > max_calls || parts.arguments.size() != callee->parameters.size() ||
      parts.results.size() > callee->results.size())
    return false;

  // The callee's parameters and results are the caller's variables under other names.
  CallFrame frame{callee->body(), std::vector<Value>(callee->body().registers.size())};
  steps_ += frame.registers.size() / 16;
  const auto bind = [&](std::span<const Operand> given, const std::vector<Variable>& formal) {
    for (std::size_t n = 0; n < given.size(); ++n) {
      if (const Value address = address_of(caller, *given[n].variable); address.bits)
        frame.addresses[&formal[n]] = *address.bits;
    }
  };
  bind(parts.arguments, callee->parameters);
  bind(parts.results, callee->results);
  return execute(*callee, frame);
}

std::optional<std::uint64_t> RehearsedThread::special_value(const Operand& operand) const {
  const auto element = [&operand](const Dim3& value) {
    return operand.index == 0 ? value.x : operand.index == 1 ? value.y : value.z;
  };
  const Dim3 &block = launch_.block, &thread = thread_index_;
  switch (operand.special) {
    case Special::tid: return element(thread);
    case Special::ntid: return element(block);
    case Special::ctaid: return element(block_index_);
    case Special::nctaid: return element(launch_.grid);
    case Special::laneid:
      return (thread.x + std::uint64_t{block.x} * (thread.y + std::uint64_t{block.y} * thread.z)) % 32;
    case Special::dynamic_smem_size: return launch_.input.shared;
    default: return {};
  }
}

Value RehearsedThread::address_of(CallFrame& frame, const Variable& declared) {
  const Variable* definition = launch_.program.definition(declared);
  const Variable& variable = definition != nullptr ? *definition : declared;
  if (variable.is_dynamic_shared()) return {dynamic_shared_base, in_dynamic_shared};
  // Other threads write static shared memory, so neither its contents nor its place matter.
  if (variable.space == Space::shared) return {{}, in_static_shared};
  if (variable.space == Space::local || variable.space == Space::param) {
    const auto [entry, is_new] =
        frame.addresses.try_emplace(&variable, private_base + ((private_variables_ + 1) << 32));
    if (is_new) ++private_variables_;
    return {entry->second};
  }
  for (const auto& [symbol, address] : launch_.input.symbols) {
    if (symbol == variable.name) return {raw(address), memory_.add_pointer({symbol}, raw(address))};
  }
  return {made_up_addresses_.try_emplace(&variable, unknown_base + (made_up_addresses_.size() << 40)).first->second};
}

Value RehearsedThread::value_of(CallFrame& frame, const Operand& operand, Type type) {
  Value value;
  switch (operand.kind) {
    case Operand::Kind::immediate: return {operand.bits_as(type)};
    case Operand::Kind::special: return {special_value(operand)};
    case Operand::Kind::reg: value = frame.registers[operand.index]; break;
    case Operand::Kind::variable: value = address_of(frame, *operand.variable); break;
    case Operand::Kind::address: value = value_of(frame, operand.items[0]); break;
    default: return {};
  }
  if (value.bits) value.bits = operand.negated ? std::uint64_t{*value.bits == 0} : *value.bits + operand.value;
  return value;
}

void RehearsedThread::assign(CallFrame& frame, const Operand& target, const Value& value) {
  for (const Operand& element : elements(target)) {
    if (element.is(Operand::Kind::reg)) frame.registers[element.index] = value;
  }
}

// Of the values that went into a result, the base of the one most likely to be the pointer.
PointerId RehearsedThread::base_of(std::span<const Value> inputs) const {
  const auto weight = [this](const Value& v) -> std::uint64_t {
    const ThreadMemory::Pointer* pointer = memory_.pointer(v.base);
    if (pointer == nullptr) return v.base != no_pointer ? ~0ULL : 0;
    const bool has_left = v.bits && static_cast<std::int64_t>(*v.bits) < static_cast<std::int64_t>(smallest_address);
    return pointer->value >> 63 != 0 ? 0 : pointer->value == 0 ? 2 : has_left ? 1 : pointer->value;
  };
  const auto best = std::ranges::max_element(inputs, {}, weight);
  return best != inputs.end() && weight(*best) > 0 ? best->base : no_pointer;
}

// mov.v2 moves each element. Any other mov with a vector joins registers into a wider one, or splits one.
void RehearsedThread::move(CallFrame& frame, const Instruction& i) {
  const std::span<const Operand> targets = elements(i.operands[0]), sources = elements(i.operands[1]);
  const unsigned bits = bits_of(i.type());
  std::array<Value, 4> values;
  if (bits == 0 || bits > 64 || std::max(targets.size(), sources.size()) > values.size())
    return assign(frame, i.operands[0], {});
  for (std::size_t n = 0; n < sources.size(); ++n) values[n] = value_of(frame, sources[n], i.type());

  if (targets.size() == sources.size()) {
    for (std::size_t n = 0; n < targets.size(); ++n)
      assign(frame, targets[n], {low_bits(values[n].bits, bits), values[n].base});
    return;
  }
  if (i.vector != 1) return assign(frame, i.operands[0], {});

  Value whole{0};
  for (unsigned n = 0, width = bits / static_cast<unsigned>(sources.size()); n < sources.size(); ++n) {
    const auto part = low_bits(values[n].bits, width);
    whole.bits = whole.bits && part ? std::optional(*whole.bits | *part << n * width) : std::nullopt;
    if (whole.base == no_pointer) whole.base = values[n].base;
  }
  for (unsigned n = 0, width = bits / static_cast<unsigned>(targets.size()); n < targets.size(); ++n)
    assign(frame, targets[n], {whole.bits ? low_bits(*whole.bits >> n * width, width) : std::nullopt, whole.base});
}

void RehearsedThread::compute(CallFrame& frame, const Instruction& i) {
  if (i.operands.size() == 2 && (i.opcode == Opcode::mov || i.opcode == Opcode::cvta)) return move(frame, i);
  std::array<Value, 4> values;
  std::array<std::uint64_t, 4> known{};
  const std::size_t count = i.operands.size() - 1;
  const Operand& target = i.operands[0];
  if (count > values.size() || !target.is(Operand::Kind::reg) || is_floating_arithmetic(i))
    return assign(frame, target, {});
  bool all_known = true;
  for (std::size_t n = 0; n < count; ++n) {
    values[n] = value_of(frame, i.operands[n + 1], i.type());
    known[n] = values[n].bits.value_or(0);
    all_known = all_known && values[n].bits;
  }
  if (i.opcode == Opcode::selp) return assign(frame, target, values[2].bits ? values[known[2] != 0 ? 0 : 1] : Value());

  Value result{all_known ? evaluate(i, std::span(known).first(count)) : std::nullopt};
  const bool is_logical = i.opcode == Opcode::and_ || i.opcode == Opcode::or_;
  // One known side may decide a condition.
  if (is_logical && i.type() == Type::pred) {
    const std::uint64_t deciding = i.opcode == Opcode::or_ ? 1 : 0;
    if (values[0].bits == deciding || values[1].bits == deciding) result.bits = deciding;
  }
  if (i.opcode == Opcode::setp && count != 2) result.bits.reset();
  if (is_logical || i.opcode == Opcode::add || i.opcode == Opcode::cvt)
    result.base = base_of(std::span(values).first(count));
  // The difference of two pointers is no pointer.
  if (i.opcode == Opcode::sub &&
      (values[1].base == no_pointer || static_cast<std::int64_t>(known[1]) < std::int64_t{1} << 32))
    result.base = values[0].base;
  if (i.opcode == Opcode::mad) result.base = values[2].base;
  assign(frame, target, result);
}

void RehearsedThread::record(CallFrame& frame, const Instruction& i, const Operand& operand, const Touch& touch) {
  const Value address = value_of(frame, operand);
  if (touch.width == 0) return;
  if (address.base == in_dynamic_shared && log_ != nullptr) {
    const std::uint64_t offset = truncated(address.bits.value_or(dynamic_shared_base) - dynamic_shared_base, 32);
    log_->use_dynamic_shared((offset < dynamic_shared_base ? offset : 0) + touch.width);
  }
  const ThreadMemory::Pointer* pointer = memory_.pointer(address.base);
  const Space space = space_of(i, operand);
  if (pointer == nullptr || space == Space::shared || space == Space::local || space == Space::param) return;
  if (address.bits && *address.bits - private_base < 2 * (unknown_base - private_base)) return;  // a made-up address
  // With an unknown part, a small number is more likely the index than the pointer.
  if (!address.bits && pointer->value < smallest_address) return;

  has_work_ = true;
  if (log_ != nullptr) {
    log_->add(stack_, address.base, pointer->origin,
              {.origin = {},
               .pointer = Address{pointer->value},
               .width = static_cast<std::uint32_t>(touch.width),
               .alignment = static_cast<std::uint32_t>(touch.alignment),
               .writes = touch.writes,
               .reads_initial = touch.reads && address.bits && memory_.is_initial(*address.bits, touch.width),
               .exact = address.bits.has_value(),
               .first = Address{address.bits.value_or(pointer->value)},
               .float_size = kind_of(i.type()) == TypeKind::floating ? size_of(i.type()) : 0,
               .strength = strength_of(i)});
  }
  if (log_ == nullptr || log_->accesses_of_thread() == max_accesses) steps_ = max_steps;
}

// cp.async [to], [from], size, {bytes to read, or a predicate to read none}, {cache policy}
void RehearsedThread::copy(CallFrame& frame, const Instruction& i) {
  const Bytes size = low_bits(value_of(frame, i.operands[2]).bits, 32).value_or(0);
  if (size > max_copy_size || i.has(Modifier::cp_mask)) return;
  Bytes read = size;
  if (i.opcode == Opcode::cp_async && i.operands.size() > (i.has(Modifier::l2_cache_hint) ? 4 : 3)) {
    const Operand& limit = i.operands[3];
    const std::optional<std::uint64_t> value = low_bits(value_of(frame, limit).bits, 32);
    const bool is_predicate = limit.is(Operand::Kind::reg) && frame.body.registers[limit.index].type == Type::pred;
    read = !value ? 0 : !is_predicate ? std::min(*value, size) : *value == 0 ? size : 0;
  }
  const Bytes alignment = i.opcode == Opcode::cp_async ? size : bulk_alignment;
  record(frame, i, i.operands[1], {.width = read, .alignment = alignment, .reads = true});
  record(frame, i, i.operands[0], {.width = size, .alignment = alignment, .writes = true});
}

void RehearsedThread::load_or_store(CallFrame& frame, const Instruction& i, const Effects& effects) {
  const bool loads = effects.kind == Effects::Kind::load;
  const std::span<const Operand> parts = elements(loads ? *effects.result : i.operands[1]);
  const unsigned size = size_of(i.type());
  if (parts.size() != i.vector || size == 0) return forget_effects(frame, i, effects);
  if (effects.synchronises) memory_.forget_global();
  // An element given as `_` is not accessed.
  if (std::ranges::none_of(parts, [](const Operand& part) { return part.is(Operand::Kind::sink); }))
    record(frame, i, *effects.address, {Bytes{size} * i.vector, Bytes{size} * i.vector, loads, !loads});

  Value address = value_of(frame, *effects.address);
  const Space space = space_of(i, *effects.address);
  const bool is_shared =
      space == Space::shared || address.base == in_dynamic_shared || address.base == in_static_shared;
  if (!loads && !address.bits && (space == Space::local || space == Space::global))
    return forget_effects(frame, i, effects);
  for (const Operand& part : parts) {
    if (loads) {
      Value value = is_shared ? Value() : memory_.load(address, size, space == Space::constant);
      if (value.bits) value.bits = extended(*value.bits, i.type());
      assign(frame, part, value);
    } else if (!is_shared) {
      memory_.store(address, size, value_of(frame, part, i.type()));
    }
    if (address.bits) *address.bits += size;
  }
}

void RehearsedThread::step(CallFrame& frame, const Instruction& i) {
  const Effects effects = effects_of(i);
  const Bytes size = Bytes{size_of(i.type())} * i.vector;
  switch (effects.kind) {
    case Effects::Kind::compute:
      if (effects.synchronises) memory_.forget_global();
      if (effects.result != nullptr) compute(frame, i);
      return;
    case Effects::Kind::load:
    case Effects::Kind::store: return load_or_store(frame, i, effects);
    case Effects::Kind::atomic: record(frame, i, *effects.address, {size, size, !i.has(Modifier::exch), true}); break;
    case Effects::Kind::copy: copy(frame, i); break;
    case Effects::Kind::tile:
      record(frame, i, *effects.address, {.width = 1, .writes = i.opcode == Opcode::wmma_store});
      break;
    case Effects::Kind::opaque: break;
  }
  forget_effects(frame, i, effects);
}

}  // namespace cuvet::ptx
