#include "ptx/analysis/flow.hpp"

#include <map>

#include "ptx/analysis/arithmetic.hpp"
#include "ptx/analysis/decisive.hpp"
#include "ptx/analysis/effects.hpp"
#include "ptx/analysis/ordering.hpp"

namespace cuvet::ptx {
namespace {

constexpr std::size_t max_work = 3'000'000, max_origins = 4096, max_sources = 256, max_origin_depth = 4;
constexpr Bytes unbounded = ~Bytes{0};

// What a value may be derived from: a possible origin by its index, or one of these.
constexpr std::int32_t unknown_source = -1;
constexpr std::int32_t scratch = -2;          // the address of local or shared memory
constexpr std::int32_t first_parameter = -3;  // the address of a kernel's parameter; the others count down from here

// Each source, with the constant added to it if there is just one.
using Sources = std::map<std::int32_t, std::optional<Bytes>>;

Sources shifted(Sources sources, std::optional<Bytes> by) {
  for (auto& [source, offset] : sources) offset = offset && by ? std::optional(*offset + *by) : std::nullopt;
  return sources;
}

// These give a number, whatever went in: an index that was scaled is not the pointer that it is added to.
bool gives_number(const Instruction& i) {
  switch (i.opcode) {
    case Opcode::mul:
    case Opcode::div:
    case Opcode::rem:
    case Opcode::setp:
    case Opcode::set:
    case Opcode::popc:
    case Opcode::clz:
    case Opcode::isspacep: return true;
    case Opcode::shl: return i.operands.back().is(Operand::Kind::immediate) && i.operands.back().value < 8;
    default: return is_floating_arithmetic(i);
  }
}

bool only_reads(const Instruction& i) {
  switch (i.opcode) {
    case Opcode::prefetch:
    case Opcode::prefetchu:
    case Opcode::applypriority:
    case Opcode::createpolicy:
    case Opcode::cp_async_bulk_prefetch:
    case Opcode::cp_async_bulk_prefetch_tensor:
    case Opcode::wmma_load:
    case Opcode::ldmatrix: return true;
    default: return false;
  }
}

// A tensor map or a multicast address stands for memory of its own.
bool reaches_other_memory(const Instruction& i) {
  return i.opcode == Opcode::cp_async_bulk_tensor || i.opcode == Opcode::cp_reduce_async_bulk_tensor ||
         i.opcode == Opcode::multimem_st || i.opcode == Opcode::multimem_red;
}

class FlowAnalysis {
 public:
  FlowAnalysis(const Program& program, const Function& kernel) : program_(program), kernel_(kernel) { enter(kernel); }

  FlowResult run() {
    // An address with no source is certain to have none only once nothing changes any more.
    for (bool settled = false; !settled && refusal_.empty();) {
      last_pass_ = !std::exchange(changed_, false);
      // NOLINTNEXTLINE(modernize-loop-convert): a call adds functions on the way
      for (std::size_t index = 0; index < functions_.size(); ++index) {
        for (const Instruction& instruction : functions_[index]->body().instructions) {
          refuse_if_too_large(++work_ > max_work);
          if (refusal_.empty()) visit(registers_[index], instruction);
        }
      }
      settled = last_pass_ && !changed_;
    }
    if (!refusal_.empty()) return {{}, refusal_};
    note_ordering();
    flow_.decisive = decisive_bytes(program_, functions_);
    return {std::move(flow_)};
  }

 private:
  using Registers = std::vector<Sources>;

  void refuse(const std::string& reason) {
    if (refusal_.empty()) refusal_ = reason;
  }
  void refuse_if_too_large(bool is_too_large) {
    if (is_too_large) refuse("it is too large to follow");
  }

  Registers& enter(const Function& function) {
    const auto [entry, is_new] = function_index_.try_emplace(&function, functions_.size());
    if (!is_new) return registers_[entry->second];
    if (!function.body().understood()) refuse("its PTX is not understood: " + function.body().refusal);
    functions_.push_back(&function);
    return registers_.emplace_back(function.body().registers.size());
  }

  void merge(Sources& into, const Sources& from) {
    work_ += from.size();
    for (const auto& [source, offset] : from) {
      const auto [entry, is_new] = into.try_emplace(source, offset);
      const bool widens = entry->second && entry->second != offset;
      if (widens) entry->second.reset();
      changed_ = changed_ || is_new || widens;
    }
    refuse_if_too_large(into.size() > max_sources);
  }

  std::int32_t origin(std::int32_t parent, std::string_view symbol, Bytes begin, Bytes end) {
    const auto [entry, is_new] =
        origin_index_.try_emplace({parent, symbol, begin, end}, static_cast<std::int32_t>(flow_.origins.size()));
    if (is_new) flow_.origins.push_back({parent, std::string(symbol), begin, end});
    refuse_if_too_large(flow_.origins.size() > max_origins);
    return entry->second;
  }

  PossibleOrigin& origin_at(std::int32_t index) { return flow_.origins[static_cast<std::size_t>(index)]; }

  std::size_t depth_of(std::int32_t index) {
    return index == PossibleOrigin::no_parent ? 0 : 1 + depth_of(origin_at(index).parent);
  }

  Sources address_of(const Variable& variable) {
    if (is_kernel_parameter(variable, kernel_))
      return {{first_parameter - static_cast<std::int32_t>(variable.index), 0}};
    if (variable.space == Space::global || variable.space == Space::constant)
      return {{origin(PossibleOrigin::no_parent, variable.name, 0, 0), 0}};
    if (variable.space == Space::param) merge(scratch_, passed_[&variable]);
    const Variable* definition = program_.definition(variable);
    flow_.uses_dynamic_shared |= definition != nullptr && definition->is_dynamic_shared();
    return {{scratch, {}}};
  }

  Sources value_of(const Registers& registers, const Operand& operand) {
    switch (operand.kind) {
      case Operand::Kind::reg: return shifted(registers[operand.index], operand.value);
      case Operand::Kind::variable: return shifted(address_of(*operand.variable), operand.value);
      case Operand::Kind::address: return shifted(value_of(registers, operand.items[0]), operand.value);
      default: break;
    }
    Sources all;
    for (const Operand& item : operand.items) {
      for (const auto& [source, offset] : value_of(registers, item)) {
        if (auto& known = all.try_emplace(source, offset).first->second; known != offset) known.reset();
      }
    }
    return all;
  }

  void assign(Registers& registers, const Operand& target, const Sources& value) {
    for (const Operand& element : elements(target)) {
      if (element.is(Operand::Kind::reg)) merge(registers[element.index], value);
    }
  }

  // The .param variable that an access names directly, unless it is a kernel's.
  Sources* passed_variable(const Operand& address) {
    const Variable* variable = named_variable(address);
    const bool is_passed =
        variable != nullptr && variable->space == Space::param && !is_kernel_parameter(*variable, kernel_);
    return is_passed ? &passed_[variable] : nullptr;
  }

  Sources address_in(const Registers& registers, const Instruction& i, const Operand& address) {
    Sources sources = value_of(registers, address);
    if (const Space space = space_of(i, address); space == Space::local || space == Space::shared)
      return {{scratch, {}}};
    if (sources.empty() && last_pass_) sources[unknown_source] = {};
    return sources;
  }

  void access(const Sources& address, bool reads, bool writes) {
    for (const auto& [source, offset] : address) {
      if (source >= 0) {
        origin_at(source).read |= reads;
        origin_at(source).written |= writes;
      }
      flow_.writes_anywhere |= writes && (source == unknown_source || (source >= 0 && depth_of(source) > 1));
    }
  }

  // What `size` bytes at `extra` past the address may hold.
  Sources contents(const Sources& address, Bytes extra, Bytes size) {
    Sources result;
    for (const auto& [source, offset] : address) {
      if (source == scratch) {
        result.merge(Sources(scratch_));
      } else if (source <= first_parameter) {
        // A pointer in a packed struct is loaded in pieces.
        const Variable& parameter = kernel_.parameters[static_cast<std::size_t>(first_parameter - source)];
        const Bytes begin = parameter.offset + (offset ? *offset + extra : 0);
        if (parameter.size >= 8)
          result[origin(PossibleOrigin::no_parent, {}, begin, begin + (offset ? size : parameter.size))] = 0;
      } else if (size >= 8 && (source == unknown_source || depth_of(source) >= max_origin_depth)) {
        result[unknown_source] = {};
      } else if (size >= 8) {
        result[offset ? origin(source, {}, *offset + extra, saturating_add(*offset + extra, size))
                      : origin(source, {}, 0, unbounded)] = 0;
      }
    }
    return result;
  }

  void load(Registers& registers, const Instruction& i, const Effects& effects) {
    if (const Sources* passed = passed_variable(*effects.address)) return assign(registers, *effects.result, *passed);
    const Sources address = address_in(registers, i, *effects.address);
    access(address, true, false);
    if (kind_of(i.type()) == TypeKind::floating) return;
    Bytes extra = 0;
    for (const Operand& element : elements(*effects.result)) {
      assign(registers, element, contents(address, extra, size_of(i.type())));
      extra += size_of(i.type());
    }
  }

  void store(Registers& registers, const Instruction& i, const Effects& effects) {
    const Sources value = value_of(registers, i.operands[1]);
    if (Sources* passed = passed_variable(*effects.address)) return merge(*passed, value);
    const Sources address = address_in(registers, i, *effects.address);
    access(address, false, true);
    if (address.contains(scratch)) merge(scratch_, value);
  }

  void call(Registers& registers, const Instruction& i) {
    const CallParts parts = parts_of_call(i);
    if (parts.callee == nullptr) return refuse("it calls a function through a pointer");
    const Function* callee = program_.definition(*parts.callee);
    if (callee == nullptr || callee->is_kernel) {
      if (!is_harmless_builtin(parts.callee)) refuse(text("it calls `{}`, which has no PTX", parts.callee->name));
      if (parts.callee->name == "vprintf") access(Sources(scratch_), true, false);  // %s reads through an argument
      return;
    }

    Registers& inner = enter(*callee);
    if (!refusal_.empty()) return;
    for (std::size_t n = 0; n < std::min(parts.arguments.size(), callee->parameters.size()); ++n) {
      const Operand& given = parts.arguments[n];
      const Sources value = given.variable != nullptr ? passed_[given.variable] : value_of(registers, given);
      for (Sources& formal : storage_of(inner, callee->parameters[n])) merge(formal, value);
    }
    for (std::size_t n = 0; n < std::min(parts.results.size(), callee->results.size()); ++n) {
      for (const Sources& formal : storage_of(inner, callee->results[n])) {
        if (parts.results[n].variable != nullptr) merge(passed_[parts.results[n].variable], formal);
        assign(registers, parts.results[n], formal);
      }
    }
  }

  std::span<Sources> storage_of(Registers& registers, const Variable& formal) {
    return formal.space == Space::reg ? std::span(registers).subspan(formal.reg, formal.vector)
                                      : std::span(&passed_[&formal], 1);
  }

  void compute(Registers& registers, const Instruction& i, const Operand& result) {
    if (gives_number(i)) return;
    const std::span<const Operand> inputs = std::span(i.operands).subspan(1);
    std::optional<Bytes> added;
    if (i.opcode == Opcode::mov || i.opcode == Opcode::cvta || i.opcode == Opcode::selp) added = 0;
    if (i.opcode == Opcode::add && inputs.size() == 2 && inputs[1].is(Operand::Kind::immediate))
      added = inputs[1].value;
    if (i.opcode == Opcode::alloca) assign(registers, result, {{scratch, {}}});
    for (const Operand& input : i.opcode == Opcode::mad && inputs.size() == 3 ? inputs.last(1) : inputs) {
      assign(registers, result, shifted(value_of(registers, input), added));
    }
  }

  void other_access(Registers& registers, const Instruction& i, const Effects& effects) {
    const bool copies = effects.kind == Effects::Kind::copy;
    for (const Operand& operand : i.operands) {
      if (!operand.is(Operand::Kind::address)) continue;
      const Sources address = address_in(registers, i, operand);
      access(address, true, !only_reads(i) && (&operand == effects.address || !copies));
      const Sources held = contents(shifted(address, {}), 0, 8);
      if (effects.result != nullptr && bits_of(i.type()) >= 64) assign(registers, *effects.result, held);
      if (copies) merge(scratch_, held);
      // An atomic may put a pointer into shared memory, as a store may.
      if (!address.contains(scratch) || effects.kind != Effects::Kind::atomic) continue;
      for (const Operand* value = &operand + 1; value != i.operands.data() + i.operands.size(); ++value)
        merge(scratch_, value_of(registers, *value));
    }
    flow_.writes_anywhere |= reaches_other_memory(i);
  }

  void visit(Registers& registers, const Instruction& i) {
    if (i.opcode == Opcode::call) return call(registers, i);
    switch (const Effects effects = effects_of(i); effects.kind) {
      case Effects::Kind::load: return load(registers, i, effects);
      case Effects::Kind::store: return store(registers, i, effects);
      case Effects::Kind::compute:
        if (effects.result != nullptr) compute(registers, i, *effects.result);
        return;
      default: return other_access(registers, i, effects);
    }
  }

  void note_ordering() {
    for (std::size_t index = 0; index < functions_.size(); ++index) {
      flow_.publishes |= may_publish(*functions_[index]);
      for (const Instruction* poll : polls_of(*functions_[index])) {
        for (const auto& [source, offset] : address_in(registers_[index], *poll, *effects_of(*poll).address)) {
          if (source >= 0) origin_at(source).polled = true;
          flow_.polls_anywhere |= source == unknown_source || (source >= 0 && depth_of(source) > 1);
        }
      }
    }
  }

  const Program& program_;
  const Function& kernel_;
  std::vector<const Function*> functions_;
  std::deque<Registers> registers_;  // of each function
  std::map<const Function*, std::size_t> function_index_;
  std::map<const Variable*, Sources> passed_;  // what the .param variables of calls and of functions may hold
  Sources scratch_;                            // what local and shared memory may hold
  std::map<std::tuple<std::int32_t, std::string_view, Bytes, Bytes>, std::int32_t> origin_index_;
  Flow flow_;
  std::string refusal_;
  std::size_t work_ = 0;
  bool changed_ = true, last_pass_ = false;
};

}  // namespace

FlowResult analyse_flow(const Program& program, std::string_view kernel) {
  const Function* function = program.function(kernel);
  if (function != nullptr && function->is_kernel) return FlowAnalysis(program, *function).run();
  for (const auto& module : program.modules()) {
    if (!module->understood()) return {{}, "its PTX is not understood: " + module->refusal()};
  }
  return {};
}

}  // namespace cuvet::ptx
