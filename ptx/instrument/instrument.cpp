#include "ptx/instrument/instrument.hpp"

#include "ptx/instrument/access_checks.hpp"
#include "ptx/instrument/barrier_checks.hpp"
#include "ptx/instrument/fused_products.hpp"
#include "ptx/instrument/race_checks.hpp"
#include "ptx/instrument/refusal.hpp"
#include "ptx/instrument/shadow_checks.hpp"

namespace cuvet::ptx::instrument {
namespace {

// What support/ needs: cvta.param and nanosleep.
constexpr unsigned oldest_version = 78, oldest_architecture = 75;

bool takes_function_address(const Instruction& instruction) {
  if (instruction.opcode == Opcode::call) return !instruction.operands[1].is(Operand::Kind::function);
  return std::ranges::any_of(instruction.operands, [](const Operand& o) { return o.is(Operand::Kind::function); });
}

// The functions that a kernel runs, each after those that it calls.
class CallOrder {
 public:
  CallOrder(const Program& program, const Function& kernel) : program_(program) { visit(kernel, 0); }

  std::vector<const Function*> functions;
  std::map<std::string_view, const Function*> system_calls;

 private:
  void visit(const Function& function, unsigned depth) {
    constexpr unsigned deepest = 256;
    if (std::ranges::find(functions, &function) != functions.end()) return;
    // Larger frames could overflow a stack that the program has sized for its own.
    if (!entered_.insert(&function).second || depth > deepest) throw Refusal("are recursive");
    const Body& body = function.body();
    if (!body.understood()) throw Refusal(text("have PTX that cuvet cannot read: {}", body.refusal));
    // A function pointer in memory leads to the original module's code, which takes no bounds.
    if (std::ranges::any_of(body.instructions, takes_function_address)) {
      throw Refusal("use virtual functions, function pointers or launches from the device");
    }
    for (const Function* used : body.functions_used) {
      if (const Function* callee = program_.definition(*used)) {
        visit(*callee, depth + 1);
      } else if (is_harmless_builtin(used)) {
        system_calls.emplace(used->name, used);
      } else {
        throw Refusal(text("call `{}`, which has no PTX", used->name));
      }
    }
    functions.push_back(&function);
  }

  const Program& program_;
  std::set<const Function*> entered_;
};

struct Header {
  unsigned version = oldest_version;
  Target target{oldest_architecture};

  [[nodiscard]] bool has_abi_directives() const { return version >= 90 && target.architecture >= 80; }
};

Header header_for(std::span<const Function* const> functions) {
  auto [version, target] = Header();
  for (const Function* function : functions) {
    const Module& module = *function->module;
    version = std::max(version, module.version());
    const auto rank = [](const Target& t) { return std::pair(t.architecture, t.variant); };
    if (rank(module.target()) > rank(target)) target = module.target();
  }
  return {version, target};
}

void check_parameter_room(const Function& kernel, const InstrumentedKernel& code) {
  constexpr unsigned first_with_large_parameters = 81;
  const Bytes room = kernel.module->version() >= first_with_large_parameters ? 32764 : 4096;
  if ((code.argument_bytes + 7) / 8 * 8 + code.parameter_size > room)
    throw Refusal("have no room for another parameter");
}

// The driver's compiler takes only ASCII.
std::string escaped(std::string_view name) {
  std::string result;
  for (const char letter : name) {
    const bool is_plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
    result += is_plain ? std::string(1, letter) : text("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return result;
}

// The executor names the line of a fault or of a stuck barrier, so each instruction keeps its outermost line.
void restate_lines(Rewriting& function, std::vector<std::string_view>& files) {
  Index previous = no_index;
  for (Index index = 0; index < function.body.instructions.size(); ++index) {
    const Instruction& instruction = function.body.instructions[index];
    if (std::exchange(previous, instruction.location) == instruction.location) continue;
    const std::vector<SourceFrame> frames = source_frames(function.function, instruction);
    // The driver's compiler crashes on a file with no name.
    if (frames.empty() || frames.back().file.empty() || frames.back().line == 0) continue;
    const auto number = static_cast<std::size_t>(std::ranges::find(files, frames.back().file) - files.begin());
    if (number == files.size()) files.push_back(frames.back().file);
    function.code.before(index, text(".loc {} {} 0\n", number + 1, frames.back().line));
  }
}

void leave_room_for_limit(Rewriting& rewriting) {
  const Function& kernel = rewriting.function;
  std::uint64_t most = kernel.maxnreg ? kernel.maxnreg->value : 255;
  for (const auto& bound : {kernel.maxntid, kernel.reqntid}) {
    const std::uint64_t blocks = kernel.minnctapersm ? std::max(kernel.minnctapersm->value, 1U) : 1;
    if (bound) most = std::min(most, registers_for(blocks, bound->value.volume()));
  }
  rewriting.plan.result.most_registers = most;
  if (kernel.maxnreg) rewriting.code.replace(kernel.maxnreg->span, "");
  rewriting.code.insert(kernel.body_span.begin, std::string(InstrumentedKernel::register_limit));
}

abi::SlotUse slot_use_of(std::span<const Rewriting> functions, const Synchronisation& synchronisation,
                         const Phases& phases) {
  if (!synchronisation.checks_races)
    return synchronisation.follows_shared_writes ? abi::SlotUse::states : abi::SlotUse::barriers;
  return mixes_reads_and_writes(functions, phases) ? abi::SlotUse::reads : abi::SlotUse::writes;
}

InstrumentedKernel rewrite(const Program& program, const Function& kernel, bool thorough,
                           const std::vector<Slot>& layout) {
  const CallOrder order(program, kernel);
  KernelPlan plan(program, thorough, layout);
  std::vector<Rewriting> functions;
  functions.reserve(order.functions.size());
  for (const Function* function : order.functions) functions.emplace_back(*function, plan);
  ModuleVariables variables(plan, functions);

  const Synchronisation synchronisation = thorough ? synchronisation_of(functions) : Synchronisation();
  plan.result.needs_slots = synchronisation.needs_slots;
  plan.result.marks_global_writes = thorough;
  plan.result.unchecked = synchronisation.unchecked;

  std::optional<Phases> phases;
  if (thorough) phases.emplace(functions);
  if (synchronisation.needs_slots) begin_block(functions.back(), slot_use_of(functions, synchronisation, *phases));

  std::string code, tables;
  std::vector<std::string_view> files;
  for (Rewriting& function : functions) {
    BoundsTracker bounds(function, variables);
    restate_lines(function, files);
    variables.redirect(function);
    check_accesses(function, variables, bounds);
    if (phases) {
      if (synchronisation.checks_races) check_races(function, variables, *phases);
      tables += check_shadows(function, variables, bounds, synchronisation);
      check_barriers(function, synchronisation, *phases);
    }
    bounds.pass_to_callees();
    bounds.finish();
    keep_products_fused(function);

    const Function& original = function.function;
    const Bytes added = original.is_kernel ? plan.result.parameter_size
                                           : plan.place_of_passed_bounds(plan.passed_bounds(original).size());
    function.code.add_parameter(text(".param .align 8 .b8 {}[{}]", added_parameter, added));
    function.code.replace(original.name_span, plan.name_of(original));
    if (original.is_kernel) leave_room_for_limit(function);
    code += std::move(function.code).finish();
    plan.result.is_debug |= original.module->is_debug();
  }
  plan.result.argument_bytes = total_size(layout);
  check_parameter_room(kernel, plan.result);

  const Header header = header_for(order.functions);
  std::string& ptx = plan.result.ptx = text(".version {}.{}\n.target {}\n.address_size 64\n", header.version / 10,
                                            header.version % 10, header.target.name());
  for (std::size_t number = 0; number < files.size(); ++number)
    ptx += text(".file {} \"{}\"\n", number + 1, escaped(files[number]));
  for (const auto& [name, function] : order.system_calls) ptx += text("{}\n", function->module->text(function->span));
  ptx += variables.declarations() + tables +
         support_for(code, plan.result.checks.size(),
                     header.has_abi_directives() ? InstrumentedKernel::preserved_registers : "") +
         code;
  return std::move(plan.result);
}

}  // namespace

InstrumentedKernel instrument(const Program& program, std::string_view kernel, bool thorough,
                              std::span<const Slot> slots) try {
  const Function* function = program.function(kernel);
  if (function == nullptr || !function->is_kernel) throw Refusal("are missing from their PTX");
  std::vector<Slot> layout = function->slots();
  if (std::ranges::equal(layout, slots, {}, &Slot::size, &Slot::size)) layout.assign(slots.begin(), slots.end());
  InstrumentedKernel result = rewrite(program, *function, thorough, layout);
  // Compiling 5 MB takes some 20 seconds. 12 MB take many minutes and gigabytes, while the launch waits.
  constexpr std::size_t most_text = std::size_t{6} << 20;
  if (!thorough || (result.checks.size() <= abi::most_thorough_checks && result.ptx.size() <= most_text)) return result;
  result = rewrite(program, *function, false, layout);
  result.unchecked = "races, barriers and uninitialised reads in kernels with too many accesses";
  return result;
} catch (const Refusal& refusal) {
  return {.refusal = refusal.what()};
}

}  // namespace cuvet::ptx::instrument
