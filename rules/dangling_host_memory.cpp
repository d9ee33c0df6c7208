#include "rules/dangling_host_memory.hpp"

namespace cuvet::rules {
namespace {

Finding about_host_side(const GraphCopy& node, const Side& side, const Call& replay, std::string_view memory,
                        const std::string& place) {
  const bool writes = &side == &node.copy.to;
  return {.rule = Rule::dangling_pointer,
          .stack = replay.stack,
          .message = text("a graph's copy {} {}", writes ? "writes" : "reads", memory),
          .details = {text("its {} was in {}", writes ? "destination" : "source", place),
                      text("a graph keeps the address, and copies the {} each time that it is launched",
                           bytes(node.copy.extent(side)))},
          .notes = {{"the copy was recorded here", node.recorded.stack}},
          .help = "keep the host memory for as long as the graph, or update the node after replacing it"};
}

Verdict ended_object(const GraphCopy& node, const Side& side, HostWatch& watch, const Call& replay) {
  using Kind = HostWatch::End::Kind;
  const std::optional<HostWatch::End> end = watch.end(replay.stack);
  if (!end) return {};
  const HostObject& object = watch.object;
  const bool has_no_name = object.kind == HostObject::Kind::stack && object.name.empty();
  Finding finding = about_host_side(node, side, replay,
                                    end->kind == Kind::freed      ? "freed host memory"
                                    : end->kind == Kind::returned ? "a local variable of a function that has returned"
                                                                  : "a local variable that has gone out of scope",
                                    has_no_name ? "the host's stack" : describe(object));
  // The scopes of optimised code are not always exact.
  if (end->kind == Kind::left_scope) finding.level = Level::warning;
  if (end->stack != StackId::none) finding.notes.push_back({"the block was freed here", end->stack});
  note_origin(finding, object);
  return finding;
}

// dangling_copy sees a freed buffer only until its addresses are used again.
Verdict replaced_buffer(const GraphCopy& node, const Side& side, const Allocation& pinned, const Call& replay,
                        const Evidence& evidence) {
  const Allocation* now = evidence.model.memory.find(side.address);
  // A program may keep its graph for as long as a buffer that it makes anew has the same address.
  if (now != nullptr && now->start == pinned.start && now->allocated_at == pinned.allocated_at) return {};
  Finding finding = about_host_side(node, side, replay, "freed host memory", evidence.describe(pinned));
  note_origin(finding, pinned);
  if (now != nullptr)
    finding.notes.push_back({"its address now belongs to the buffer allocated here", now->allocated_at});
  return finding;
}

}  // namespace

Verdict dangling_host_memory(const GraphCopy& node, const Call& replay, const Evidence& evidence) {
  const Copy& copy = node.copy;
  if (!copy.from || copy.extent(copy.to) == 0) return {};
  for (const auto& [side, kept] : {std::pair(&*copy.from, &node.recorded.source), {&copy.to, &node.recorded.target}}) {
    Verdict verdict = kept->watch != nullptr    ? ended_object(node, *side, *kept->watch, replay)
                      : kept->pinned != nullptr ? replaced_buffer(node, *side, *kept->pinned, replay, evidence)
                                                : std::nullopt;
    if (verdict) return verdict;
  }
  return {};
}

}  // namespace cuvet::rules
