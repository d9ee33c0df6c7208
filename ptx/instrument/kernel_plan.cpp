#include "ptx/instrument/kernel_plan.hpp"

#include "model/instrumented_abi.hpp"
#include "ptx/instrument/refusal.hpp"

namespace cuvet::ptx::instrument {

KernelPlan::KernelPlan(const Program& program, bool thorough, std::vector<Slot> layout)
    : program_(program), thorough_(thorough), layout_(std::move(layout)) {
  reserve(sizeof(abi::Launch));
  tag_of({});
}

const Variable& KernelPlan::definition(const Variable& variable) const {
  const Variable* found = program_.definition(variable);
  if (found == nullptr) throw Refusal("use a variable that is defined without PTX");
  return *found;
}

std::string KernelPlan::name_of(const Function& function) const {
  const bool is_unique = function.is_kernel || program_.function(function.name) == &function;
  if (is_unique) return std::string(function.name);
  const auto& modules = program_.modules();
  const auto module = std::ranges::find(modules, function.module, &std::shared_ptr<const Module>::get);
  return text("{}$cuvet{}", function.name, module - modules.begin());
}

PointerOrigin KernelPlan::origin_of(const Root& root, const Function& user) const {
  using Kind = PointerOrigin::Kind;
  if (root.variable == nullptr) return {};
  if (root.variable->space == Space::param) {
    if (!root.word || !user.is_kernel) return {};
    return {.kind = Kind::argument, .offset = offset_of(root)};
  }
  const Variable& variable = definition(*root.variable);
  if (variable.is_dynamic_shared()) return {Kind::dynamic_shared, MemorySpace::shared, 0, std::string(variable.name)};
  if (variable.space == Space::local) return {Kind::local, MemorySpace::local};
  const MemorySpace space = variable.space == Space::shared     ? MemorySpace::shared
                            : variable.space == Space::constant ? MemorySpace::constant
                                                                : MemorySpace::global;
  return {Kind::variable, space, 0, std::string(variable.name)};
}

std::uint64_t KernelPlan::tag_of(const PointerOrigin& origin) {
  const auto [entry, is_new] = origins_.try_emplace(origin, result.origins.size());
  if (is_new) result.origins.push_back(origin);
  return entry->second << abi::Bounds::origin_shift;
}

Bytes KernelPlan::place_of_passed_bounds(std::size_t index) const {
  return (thorough_ ? 2 : 1) * sizeof(Address) + index * sizeof(abi::Bounds);
}

std::uint32_t KernelPlan::add_check(AccessCheck::Kind kind, AccessSite site, Bytes size, PointerOrigin origin) {
  result.checks.push_back({{{std::move(site), 0, size}}, kind, std::move(origin)});
  return static_cast<std::uint32_t>(result.checks.size() - 1);
}

Bytes KernelPlan::reserve(Bytes size) { return std::exchange(result.parameter_size, result.parameter_size + size); }

Bytes KernelPlan::place_of_argument(Bytes offset) {
  const auto [entry, is_new] = argument_places_.try_emplace(offset);
  if (is_new) {
    entry->second = reserve(sizeof(abi::Bounds));
    result.arguments.push_back(
        {offset, entry->second, tag_of({.kind = PointerOrigin::Kind::argument, .offset = offset})});
  }
  return entry->second;
}

Bytes KernelPlan::place_of_variable(const Variable& definition, bool has_copy) {
  const auto [entry, is_new] = variable_places_.try_emplace(&definition);
  if (is_new) {
    entry->second = reserve(sizeof(Address));
    const bool has_unique_name = program_.variable(definition.name) == &definition;
    result.variables.push_back({std::string(has_unique_name ? definition.name : ""), entry->second, has_copy});
  }
  return entry->second;
}

}  // namespace cuvet::ptx::instrument
