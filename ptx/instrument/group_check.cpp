#include "ptx/instrument/group_check.hpp"

#include <bit>

namespace cuvet::ptx::instrument {
namespace {

bool is_window(Space space) { return space == Space::shared || space == Space::local; }

}  // namespace

void Suspects::add() {
  if (count_ == abi::Suspects::capacity) examine();
  ++count_;
}

void Suspects::set(std::string_view type, Bytes field, const std::string& value) {
  statements.emit("st.local.{} [{}+{}], {};", type, place(), (count_ - 1) * sizeof(abi::Suspect) + field, value);
}

std::string Suspects::examine() {
  if (count_ == 0) return "0";
  const std::string all = place();
  std::string is_wrong = function_.code.new_register("b64");
  statements.emit(
      "{}",
      call_of("cuvet_examine",
              {{"b64", function_.launch()}, {"b64", all}, {"b32", text("{}", std::exchange(count_, 0))}}, is_wrong));
  return is_wrong;
}

GroupCheck::GroupCheck(Rewriting& function, ModuleVariables& variables, BoundsTracker& bounds, const Ranges& ranges,
                       Group group)
    : function_(function),
      variables_(variables),
      bounds_(bounds),
      group_(std::move(group)),
      pointer_(function.provenance.of(access().base())) {
  if (pointer_.root.variable != nullptr && !pointer_.root.word)
    object_ = &function.plan.definition(*pointer_.root.variable);
  if (access().base().is(Operand::Kind::reg) && function.bits_of_register(access().base().index) != 64) width_ = 32;
  // Another block's shared memory has no bounds that this block knows.
  if ((object_ != nullptr && object_->space == Space::param) || access().space == Space::shared_cluster) return;
  needs_bounds_ = may_leave_bounds(ranges);
  needs_alignment_ = may_be_misaligned();
}

bool GroupCheck::is_within_window() const {
  return object_ != nullptr && is_window(access().space) && object_->space == access().space;
}

bool GroupCheck::may_leave_bounds(const Ranges& ranges) const {
  // The hardware checks an address in shared or local memory that has no known object.
  if (is_window(access().space) && !pointer_.root_varies && pointer_.root.variable == nullptr) return false;
  if (object_ == nullptr || object_->is_dynamic_shared() || access().count != nullptr) return true;
  const std::optional<Range> range =
      pointer_.constant ? Range{*pointer_.constant, *pointer_.constant, true} : ranges.of(access().base());
  return !range || !range->is_offset || range->low < -group_.begin ||
         range->high > static_cast<std::int64_t>(object_->size) - group_.end;
}

bool GroupCheck::may_be_misaligned() const {
  if (group_.alignment == 1) return false;
  const auto alignment = static_cast<Bytes>(group_.alignment);
  return object_ == nullptr || object_->alignment < alignment || group_.aligned_offset % group_.alignment != 0 ||
         pointer_.low_zeros < static_cast<unsigned>(std::countr_zero(alignment));
}

std::vector<Operand> GroupCheck::conditions() const {
  std::vector<Operand> operands;
  if (instruction().is_guarded()) operands.push_back(operand_of(instruction().guard));
  for (const Operand* operand : {access().count, access().skipped_if}) {
    if (operand != nullptr) operands.push_back(*operand);
  }
  return operands;
}

bool GroupCheck::is_told_by(Preview& preview) const {
  const auto is_told = [&](const Operand& operand) { return preview.can_tell(operand, group_.first()); };
  return is_told(access().base()) && std::ranges::all_of(conditions(), is_told) &&
         preview.source_of_bounds(access().base(), group_.first()) != nullptr;
}

// In the access's own space.
std::string GroupCheck::base(Preview& preview) {
  const Operand& base = access().base();
  const std::string value = preview.of(base, group_.first());
  return base.is(Operand::Kind::reg) ? value : function_.code.invariant("b64", "mov.u64", value);
}

GroupCheck::Inputs GroupCheck::inputs(Preview& preview, Statements& statements) {
  const auto value_of = [&](const Operand& operand) { return preview.of(operand, group_.first()); };
  Inputs inputs{base(preview), is_made(statements, function_.code, instruction(), access(), value_of),
                text("{}", group_.end - group_.begin),
                bounds_.of(*preview.source_of_bounds(access().base(), group_.first()))};
  if (access().count != nullptr) {
    inputs.extent = span_of(statements, access(), value_of);
    inputs.is_made = statements.both(inputs.is_made, statements.compute("pred", "setp.ne.u64", inputs.extent + ", 0"));
  }
  return inputs;
}

// The offset of the group's first byte in its shared or local variable.
std::string GroupCheck::offset_in_window(const std::string& base, Statements& statements) {
  const std::string type = text("b{}", width_), subtract = text("sub.s{}", width_);
  std::string start = function_.code.invariant(type, text("mov.u{}", width_), variables_.name_of(*object_));
  if (group_.begin != 0) start = statements.compute(type, subtract, text("{}, {}", start, group_.begin));
  return statements.compute(type, subtract, text("{}, {}", base, start));
}

// The address of the group's first byte. An offset is added before the address is made generic, because the base
// alone may lie outside its window.
std::string GroupCheck::generic_address(const Inputs& inputs, Statements& statements) {
  if (is_within_window()) {
    // An address far outside the window has no generic form, so it is given from the object's start.
    std::string offset = offset_in_window(inputs.base, statements);
    if (width_ == 32) offset = statements.compute("b64", "cvt.s64.s32", offset);
    return statements.compute("b64", "add.s64", text("{}, {}", inputs.bounds.start, offset));
  }
  std::string address =
      statements.compute(text("b{}", width_), text("add.s{}", width_), text("{}, {}", inputs.base, group_.begin));
  if (width_ == 32) address = statements.compute("b64", "cvt.u64.u32", address);
  if (!is_window(access().space)) return address;
  return statements.compute("b64", text("cvta.{}.u64", spelling(access().space)), address);
}

std::string GroupCheck::is_outside(const Inputs& inputs, Statements& statements) {
  if (!needs_bounds_) return {};
  const auto wide = [&](std::string_view opcode, const auto& a, const auto& b) {
    return statements.compute("b64", opcode, text("{}, {}", a, b));
  };
  const std::string room = wide("sub.s64", inputs.bounds.size, inputs.extent);
  if (is_within_window()) {
    std::string limit = wide("max.s64", wide("add.s64", room, 1), 0);
    if (width_ == 32) limit = statements.compute("b32", "cvt.u32.u64", limit);
    return statements.compute("pred", text("setp.ge.u{}", width_),
                              text("{}, {}", offset_in_window(inputs.base, statements), limit));
  }
  // The group's offset goes into the limits, which other groups may share. Signed limits need no test for wrapping.
  const bool is_generic = !is_window(access().space) && width_ == 64;
  const std::string address = is_generic ? inputs.base : generic_address(inputs, statements);
  const std::string lowest = wide("sub.s64", inputs.bounds.start, is_generic ? group_.begin : 0);
  const std::string is_below = statements.compute("pred", "setp.lt.s64", text("{}, {}", address, lowest));
  return statements.compute("pred", "setp.gt.or.s64",
                            text("{}, {}, {}", address, wide("add.s64", lowest, room), is_below));
}

std::string GroupCheck::fails(const Inputs& inputs, Statements& statements) {
  std::string failed = is_outside(inputs, statements);
  if (needs_alignment_) {
    const std::int64_t mask = group_.alignment - 1;
    const std::string low =
        statements.compute(text("b{}", width_), text("and.b{}", width_), text("{}, {}", inputs.base, mask));
    failed = statements.either(failed, statements.compute("pred", text("setp.ne.b{}", width_),
                                                          text("{}, {}", low, -group_.aligned_offset & mask)));
  }
  return statements.both(failed, inputs.is_made);
}

void GroupCheck::suspect(const Inputs& inputs, Suspects& suspects) {
  suspects.add();
  Statements& statements = suspects.statements;
  const BoundsOperands bounds = bounds_.for_use(access().base(), inputs.bounds, statements);
  std::string extent = statements.resized(inputs.extent, 64, 32);
  if (!inputs.is_made.empty())
    extent = statements.compute("b32", "selp.b32", text("{}, 0, {}", extent, inputs.is_made));
  const std::int64_t phase = (group_.aligned_offset - group_.begin) & (group_.alignment - 1);
  suspects.set("b64", offsetof(abi::Suspect, address), generic_address(inputs, statements));
  suspects.set("b64", offsetof(abi::Suspect, start), bounds.start);
  suspects.set("b64", offsetof(abi::Suspect, size), bounds.size);
  suspects.set("b32", offsetof(abi::Suspect, tag), bounds.tag);
  suspects.set("b32", offsetof(abi::Suspect, extent), extent);
  suspects.set("b32", offsetof(abi::Suspect, check), text("{}", describe()));
  suspects.set("b32", offsetof(abi::Suspect, alignment), text("{}", phase << 16 | group_.alignment));
}

// Adds the check to the plan, and returns its number.
std::size_t GroupCheck::describe() {
  KernelPlan& plan = function_.plan;
  IndexSource index{pointer_.from_thread_index, pointer_.from_loop_counter, pointer_.is_narrow_product};
  if (pointer_.loaded_through) index.loaded_through = plan.origin_of(*pointer_.loaded_through, function_.function);
  const bool is_unrooted = !pointer_.root_varies && pointer_.root.variable == nullptr;
  plan.result.looks_up_buffers |= is_unrooted || pointer_.distance != Value::Distance::none;

  AccessCheck& check = plan.result.checks.emplace_back();
  for (const Group::Member& member : group_.members) {
    const MemoryAccess& access = member.access;
    const Frames stack = frames_of(function_.function, function_.body.instructions[member.instruction]);
    check.members.push_back({{stack, access.reads, access.writes, access.alignment, access.element, index},
                             static_cast<Bytes>(member.offset - group_.begin),
                             access.count == nullptr ? access.size : 0});
  }
  return plan.result.checks.size() - 1;
}

}  // namespace cuvet::ptx::instrument
