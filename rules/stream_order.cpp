#include "rules/stream_order.hpp"

#include "rules/origin_names.hpp"

namespace cuvet::rules {
namespace {

std::string operation_name(const Operation& operation, const Evidence& evidence) {
  if (operation.is(Operation::Kind::launch)) return evidence.kernel_name(*operation.kernel, operation.site());
  if (operation.recorded == StackId::none) return std::string(operation.call.name);
  return operation.copy.from ? "a graph's copy" : "a graph's memset";
}

std::string_view deed(const Operation& operation, const Touch& touch) {
  if (operation.is(Operation::Kind::allocation)) return "allocates";
  if (operation.is(Operation::Kind::free)) return "frees";
  if (!touch.is_certain) return touch.writes ? "may write" : "may read";
  return !touch.writes ? "reads" : touch.strength == Strength::atomic ? "updates" : "writes";
}

// What the buffer is to the operation that is blamed.
std::string role_of_buffer(const Operation& operation, const Touch& touch, const Evidence& evidence) {
  if (operation.is(Operation::Kind::copy)) return touch.writes ? "its destination" : "its source";
  if (!touch.origin) return "the buffer";
  const std::string root = name_of(*touch.origin, operation.launch(), evidence).root;
  return touch.origin->symbol.empty() ? "the buffer of its " + root : root;
}

std::string stream_name(const Stream& stream, const Evidence& evidence) {
  return evidence.model.timeline.is_blocking(stream) ? describe(stream) : "the non-blocking " + describe(stream);
}

std::string shared_bytes(const Conflict& conflict, const Allocation& buffer, const Evidence& evidence) {
  const Touch &a = conflict.earlier, &b = conflict.later;
  if (!a.exact || !b.exact || std::min(a.size, b.size) >= buffer.size) return evidence.describe(buffer);
  const Touch& smaller = a.size < b.size ? a : b;
  const bool rows_meet = a.start < b.start + b.size && b.start < a.start + a.size;
  return text("offset {} of {}", number((rows_meet ? std::max(a.start, b.start) : smaller.start) - buffer.start),
              evidence.describe(buffer));
}

std::string advice_on_order(const Operation& earlier, const Operation& later, const Evidence& evidence) {
  const std::string wait = text("call cudaEventRecord on {} after {}, and then cudaStreamWaitEvent on {}",
                                describe(earlier.stream), operation_name(earlier, evidence), describe(later.stream));
  if (later.is(Operation::Kind::free)) return "free it on the stream that uses it last, or first " + wait;
  const bool is_blocking_call = earlier.is(Operation::Kind::copy) && !earlier.copy.asynchronous;
  if (is_blocking_call) {
    return text("{} on {} with the call's Async form, or call cudaStreamSynchronize(0) after it",
                earlier.copy.from ? "copy" : "set it", describe(later.stream));
  }
  if (later.stream.handle == Stream::legacy || later.stream.per_thread) {
    return text("give this {} {}, or first wait for that stream", later.is(Operation::Kind::launch) ? "launch" : "call",
                describe(earlier.stream));
  }
  return "put both on one stream, or before this call, " + wait;
}

void describe_streams(const Operation& earlier, const Operation& later, const Evidence& evidence, Finding& finding) {
  const std::string first = operation_name(earlier, evidence);
  finding.details.push_back(text("it is on {}, and {} on {}", stream_name(later.stream, evidence), first,
                                 stream_name(earlier.stream, evidence)));
  if (earlier.is_staged) {
    finding.details.emplace_back("a copy from pageable memory returns before its last bytes have reached the device");
  } else if (earlier.is(Operation::Kind::copy) && !earlier.copy.asynchronous) {
    finding.details.push_back(first + " returns before the device has done it");
  }
  if ((earlier.stream.handle == Stream::legacy || later.stream.handle == Stream::legacy) &&
      earlier.stream.context == later.stream.context)
    finding.details.emplace_back("the default stream and a non-blocking one do not wait for each other");
  finding.help = advice_on_order(earlier, later, evidence);
}

}  // namespace

Finding missing_wait(const UnorderedPair& pair, const Conflict& conflict, const Evidence& evidence) {
  const Operation &earlier = *pair.earlier.operation, &later = *pair.later.operation;
  const std::string first = operation_name(earlier, evidence), second = operation_name(later, evidence);
  const bool is_in_one_graph = pair.is_in_one_graph();
  const auto site_of = [](const Touch& touch) {
    return touch.site.stack.empty() || touch.site.stack[0].file.empty() ? std::nullopt : std::optional(touch.site);
  };
  // The program may have learnt in a way that no hook sees, such as a clock, that the earlier work is done.
  Finding finding{.rule = Rule::async_hazard,
                  .level = Level::warning,
                  .stack = is_in_one_graph ? later.site() : later.call.stack,
                  .message = text("{} is not ordered after {}, which {} {}", second, first,
                                  deed(earlier, conflict.earlier), role_of_buffer(later, conflict.later, evidence))};
  const std::string place =
      later.is(Operation::Kind::free) ? evidence.describe(pair.buffer) : shared_bytes(conflict, pair.buffer, evidence);
  finding.details.push_back(text("{} {} {}", second, deed(later, conflict.later), place));
  if (is_in_one_graph) {
    finding.details.emplace_back("both are nodes of one graph, and no path leads from either to the other");
    finding.help = "make one node depend on the other; in a capture, order their streams with an event";
  } else {
    describe_streams(earlier, later, evidence, finding);
  }

  if (const std::optional<DeviceSite> site = site_of(conflict.later))
    finding.notes.push_back({text("{} {} it here", second, deed(later, conflict.later)), StackId::none, site});
  if (finding.stack != later.site()) finding.notes.push_back({second + " was recorded here", later.recorded});
  const std::string_view given = earlier.recorded != StackId::none     ? "recorded"
                                 : earlier.is(Operation::Kind::launch) ? "launched"
                                                                       : "called";
  finding.notes.push_back({text("{} was {} here", first, given), earlier.site(), site_of(conflict.earlier)});
  if (earlier.recorded != StackId::none) finding.notes.push_back({"its graph was launched here", earlier.call.stack});
  note_origin(finding, pair.buffer);
  for (const Operation* operation : {&earlier, &later}) {
    if (operation->is(Operation::Kind::launch)) evidence.blame(finding, operation->launch());
  }
  return finding;
}

}  // namespace cuvet::rules
