#include "checker/order_reports.hpp"

#include <bit>

#include "model/pointer_arguments.hpp"
#include "rules/stream_order.hpp"

namespace cuvet {
namespace {

constexpr std::size_t most_footprints = 4096, most_harmless_pairs = 1 << 18, rehearsals_per_site = 256;
constexpr unsigned most_vain_searches = 8;

// The launch's input, with the small uploads that its arguments led to when it was made and still do.
LaunchInput input_of(const Operation& operation, const Evidence& evidence) {
  const Launch launch = operation.launch();
  const Memory& memory = evidence.model.memory;
  LaunchInput input = launch_input(launch, false, evidence);
  for (const PointerArgument& argument : pointer_arguments(*launch.kernel->facts->flow, *launch.kernel)) {
    const Allocation* buffer = argument.followed ? target_of(argument, launch, memory) : nullptr;
    if (buffer == nullptr || !buffer->is_private() || buffer->contents == nullptr) continue;
    for (const auto& [offset, upload] : buffer->contents->uploads) {
      // A kernel that writes through a loaded pointer counts as writing anything, which would leave no pointer known.
      const bool is_stale = upload.pointers.empty() ? !memory.is_untouched_since(*buffer, upload.at)
                                                    : buffer->contents->kernel_wrote > upload.at;
      if (upload.at <= operation.when) input.memory.push_back({buffer->start + offset, upload.bytes, is_stale});
    }
  }
  return input;
}

std::uint64_t key_of(const UnorderedPair& pair) {
  const auto part = [](const UnorderedPair::Party& party) {
    return mix(party.operation->identity, raw(address_of(party.footprint.get())));
  };
  return mix(mix(mix(part(pair.earlier), part(pair.later)), raw(pair.buffer.start)), pair.buffer.size);
}

Gap launches_past_budget(const Operation& launch) {
  return {"the stream order of launches that differ from too many earlier ones of their line", "",
          shorten(launch.kernel->facts->signature.name)};
}

}  // namespace

std::shared_ptr<const Footprint> OrderReports::footprint_of(const Operation& launch) {
  std::uint64_t key = launch.identity;
  std::optional<LaunchInput> input;
  if (std::ranges::any_of(launch.kernel->facts->flow->origins, [](const PossibleOrigin& origin) {
        return origin.parent != PossibleOrigin::no_parent && origin.is_used();
      })) {
    input = input_of(launch, state_.evidence);
    for (const KnownBytes& known : input->memory) key = mix(key, known.stale ? 0 : hash_of(known.bytes));
  }
  if (const auto known = footprints_.find(key); known != footprints_.end()) return known->second;

  // A loop that drifts into a race is still looked at, ever more rarely.
  if (const std::uint64_t count = ++rehearsals_[launch.site()];
      count > rehearsals_per_site && !std::has_single_bit(count))
    return nullptr;
  if (footprints_.size() == most_footprints) {
    footprints_.clear();
    harmless_.clear();
  }
  return footprints_[key] = std::make_shared<Footprint>(input ? std::move(*input) : input_of(launch, state_.evidence));
}

bool OrderReports::add_pair(const std::shared_ptr<const Operation>& earlier,
                            const std::shared_ptr<const Operation>& later, const Allocation& buffer) {
  UnorderedPair pair{{earlier}, {later}, buffer};
  for (UnorderedPair::Party* party : {&pair.earlier, &pair.later}) {
    const Operation& operation = *party->operation;
    if (!operation.is(Operation::Kind::launch) || (party->footprint = footprint_of(operation)) != nullptr) continue;
    state_.reporter.gap(launches_past_budget(operation));
    return false;
  }
  if (harmless_.contains(key_of(pair))) return false;
  pair.may_seek = vain_searches_[{earlier->site(), later->site()}] < most_vain_searches;
  pairs_.push_back(std::move(pair));
  return true;
}

bool OrderReports::follows_from_earlier_report(const UnorderedPair& pair, FindingId id) const {
  const Operation &earlier = *pair.earlier.operation, &later = *pair.later.operation;
  // Work on the wrong stream races with what follows it, too.
  const auto blamed = blamed_.find(pair.is_in_one_graph() ? earlier.site() : earlier.call.stack);
  if (blamed != blamed_.end() && state_.reporter.covers(blamed->second, id)) return true;
  if (pair.is_in_one_graph()) return false;
  const auto asked = asked_waits_.find({earlier.stream, later.stream});
  return asked != asked_waits_.end() && earlier.point < asked->second.until &&
         (asked->second.finding == id || state_.reporter.covers(asked->second.finding, id));
}

void OrderReports::examined(const UnorderedPair& pair, const rules::Examination& result, bool hold) {
  const Operation &earlier = *pair.earlier.operation, &later = *pair.later.operation;
  if (!result.conflict) {
    if (result.needs_search && pair.may_seek) ++vain_searches_[{earlier.site(), later.site()}];
    if (const Operation& launch = later.is(Operation::Kind::launch) ? later : earlier;
        result.needs_search && !pair.may_seek)
      state_.reporter.gap(launches_past_budget(launch));
    if (harmless_.size() == most_harmless_pairs) harmless_.clear();
    harmless_.insert(key_of(pair));
    return;
  }
  // Whether the loser of the race finds bytes unwritten is luck.
  Memory& memory = state_.model.memory;
  if (const Allocation* buffer = memory.find(pair.buffer.start)) memory.may_have_written(*buffer);

  Reporter& reporter = state_.reporter;
  const FindingId id = reporter.draft(rules::missing_wait(pair, *result.conflict, state_.evidence));
  if (follows_from_earlier_report(pair, id)) return;
  blamed_[pair.is_in_one_graph() ? later.site() : later.call.stack] = id;
  if (pair.is_in_one_graph()) return void(reporter.report(id));
  asked_waits_[{earlier.stream, later.stream}] = {later.point, id};
  hold ? void(held_.insert(reporter.hold(id))) : void(reporter.report(id));
}

void OrderReports::cannot_judge(Doubt doubt) {
  const auto gap = [this](const char* what, const char* remedy) { state_.reporter.gap({what, remedy}); };
  switch (doubt) {
    case Doubt::flags:
      return gap("the order of streams that may wait for each other through memory, or inside a library", "");
    case Doubt::many_uses:
      return gap("races with older work on a buffer, where much has been queued since", "check a run with fewer steps");
    case Doubt::many_waits:
      return gap("the order of work that over a thousand waits between streams lie between",
                 "check a run with fewer steps");
    case Doubt::large_graph:
      return gap("races between the nodes of a very large graph", "check a graph of fewer steps");
    case Doubt::changing_graph: return gap("races between the nodes of a graph after its first few updates", "");
  }
}

void OrderReports::publish_held() {
  for (const FindingId id : std::exchange(held_, {})) state_.reporter.publish(id);
}

void OrderReports::withdraw_held() {
  for (const FindingId id : std::exchange(held_, {})) state_.reporter.withdraw(id);
}

}  // namespace cuvet
