#include <cmath>

#include "rules/rules.hpp"

namespace cuvet::rules {
namespace {

struct Overrun {
  std::string object;
  Bytes offset;  // of the copy in the object
  Bytes room;    // from there to the object's end
};

// The buffer above the copy, to scale.
void draw(Finding& finding, const Overrun& overrun, Bytes extent) {
  constexpr double width = 40;
  const double scale = width / (static_cast<double>(overrun.offset) + static_cast<double>(extent));
  const auto cells = [scale](Bytes size, char glyph) {
    return std::string(
        size == 0 ? 0 : static_cast<std::size_t>(std::max(1L, std::lround(static_cast<double>(size) * scale))), glyph);
  };
  finding.details.push_back(text("buffer [{}{}]", cells(overrun.offset, '-'), cells(overrun.room, '-')));
  finding.details.push_back(
      text("copy   {}[{}{}]", cells(overrun.offset, ' '), cells(overrun.room, '='), cells(extent - overrun.room, '!')));
}

std::string copy_advice(const Copy& copy, const Overrun& overrun, Bytes extent) {
  if (copy.call.api == Api::cublas)
    return "cuBLAS counts sizes and steps in elements, and only elemSize in bytes: check them against the buffer";
  if (copy.element > 1) {
    const std::string unit = text("{} counts {}-bit words, not bytes", copy.call.name, 8 * copy.element);
    return copy.is_linear() ? text("{}: set at most {}", unit, counted(overrun.room / copy.element, "word"))
                            : unit + ", in the width of a row; only the pitch is in bytes";
  }
  if (!copy.is_linear()) return "widths and pitches are in bytes, heights in rows: check them against the allocation";
  const Bytes factor = extent / overrun.room;
  if (overrun.offset == 0 && extent % overrun.room == 0 && factor <= 64) {
    return text("the size is {} times the buffer's: both are in bytes, so check each for a missing or wrong sizeof",
                factor);
  }
  return text("copy at most {}, or make the buffer at least {}", bytes(overrun.room),
              bytes(saturating_add(overrun.offset, extent)));
}

Finding about_overrun(const Copy& copy, const Side& side, const Overrun& overrun) {
  const Bytes extent = copy.extent(side);
  Finding finding{.rule = Rule::copy_overflow,
                  .stack = copy.call.stack,
                  .message = text("{} {} {} past the end of {}", copy.call.name, &side == &copy.to ? "writes" : "reads",
                                  bytes(extent - overrun.room), overrun.object),
                  .help = copy_advice(copy, overrun, extent)};
  if (copy.element > 1) {
    finding.details.push_back(
        text("{} of {} make {}", counted(copy.width / copy.element, "word"), bytes(copy.element), bytes(copy.width)));
  }
  if (!copy.is_linear()) {
    finding.details.push_back(text("{}{} of {} at a pitch of {} span {}",
                                   copy.slices > 1 ? counted(copy.slices, "slice") + " of " : "",
                                   counted(copy.rows, "row"), bytes(copy.width), number(side.pitch), bytes(extent)));
  }
  finding.details.push_back(
      text("{} from offset {}, where {} remain", bytes(extent), number(overrun.offset), number(overrun.room)));
  draw(finding, overrun, extent);
  return finding;
}

Verdict host_side(const Copy& copy, const Side& side, const Evidence& evidence) {
  // CUDA refuses such a copy when the side is not host memory after all, and nothing is touched.
  if (side.claim == Claim::device || side.claim == Claim::array) return {};
  // Memory that CUDA knows has its own bounds, which may differ from the block it was made from.
  if (evidence.model.memory.find(side.address) != nullptr) return {};

  std::optional<HostObject> object;
  for (const bool confirm : {false, true}) {
    object = evidence.world.host_object(side.address, copy.call.stack, confirm);
    // Memory that no hook or symbol describes has no known end.
    if (!object || copy.extent(side) <= object->start + object->size - side.address) return {};
  }
  const Bytes offset = side.address - object->start;
  Finding finding = about_overrun(copy, side, {describe(*object), offset, object->size - offset});
  note_origin(finding, *object);
  if (object->type.ends_with('*')) finding.help = text("`{0}` is itself the pointer: pass {0}, not &{0}", object->name);
  if (object->type.starts_with("vector<")) finding.help = text("pass {0}.data(), not &{0}", object->name);
  return finding;
}

Verdict device_side(const Copy& copy, const Side& side, bool failed, const Evidence& evidence) {
  if (side.claim == Claim::array) return {};
  const Memory& memory = evidence.model.memory;
  const Allocation* known = memory.find(side.address);
  if (known != nullptr && copy.extent(side) <= memory.room(*known, side.address)) return {};
  if (known == nullptr && !failed) return {};

  const std::optional<Allocation> confirmed = evidence.world.ask_driver(side.address);
  const Allocation* target = known != nullptr ? known : confirmed ? &*confirmed : nullptr;
  if (target == nullptr) return {};
  const Bytes room = memory.room(*target, side.address);
  if (copy.extent(side) <= room) return {};
  // The driver accepted the copy: only its own word on the bounds outweighs that.
  const bool exact = target->kind == Allocation::Kind::device || target->kind == Allocation::Kind::pinned;
  if (!failed && !target->is_tensor() && !(exact && confirmed && confirmed->end() == target->end())) return {};
  // CuPy gives the rounded size as that of an array's memory.
  constexpr Bytes cupy_unit = 512;
  if (target->framework == Framework::cupy && side.address == target->start &&
      copy.extent(side) == (target->size + cupy_unit - 1) / cupy_unit * cupy_unit)
    return {};

  Finding finding = about_overrun(copy, side, {evidence.describe(*target), side.address - target->start, room});
  note_origin(finding, *target);
  return finding;
}

}  // namespace

Verdict host_copy_overflow(const Copy& copy, const Evidence& evidence) {
  if (Verdict verdict = host_side(copy, copy.to, evidence)) return verdict;
  return copy.from ? host_side(copy, *copy.from, evidence) : std::nullopt;
}

Verdict device_copy_overflow(const Copy& copy, bool failed, const Evidence& evidence) {
  if (Verdict verdict = device_side(copy, copy.to, failed, evidence)) return verdict;
  return copy.from ? device_side(copy, *copy.from, failed, evidence) : std::nullopt;
}

}  // namespace cuvet::rules
