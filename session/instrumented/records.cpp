#include "session/instrumented/records.hpp"

#include <algorithm>

namespace cuvet {
namespace {

// From its low bits up, a ticket says which kernel's checks its records refer to, whether it is a graph node's, and the
// number of the launch.
constexpr unsigned code_bits = 22;
constexpr abi::Ticket node_bit = abi::Ticket{1} << code_bits;

Dim3 dim3_of(const std::uint32_t (&index)[3]) { return {index[0], index[1], index[2]}; }

// The check's accesses that are outside the record's bounds, or misaligned.
void add_accesses(const abi::Record& record, const InstrumentedKernel& code, std::vector<Records::Event>& events) {
  const std::uint64_t origin = record.bounds.tag >> abi::Bounds::origin_shift;
  if (origin >= code.origins.size()) return;
  for (const AccessCheck::Member& member : code.checks[record.check].members) {
    FailedAccess access{.launch = record.launch,
                        .site = member.site,
                        .block = dim3_of(record.block),
                        .thread = dim3_of(record.thread),
                        .address = Address{record.address} + member.offset,
                        .size = member.size != 0 ? member.size : record.extent,
                        .origin = code.origins[origin],
                        .object_start = Address{record.bounds.start},
                        .object_size = record.bounds.size};
    if (access.is_misaligned() || !access.is_inside_object())
      events.emplace_back(event::AccessFailed{std::move(access)});
  }
}

event::CheckFailed failed_check(FailedCheck::Kind kind, const abi::Record& record, const InstrumentedKernel& code) {
  const auto site_of = [&code](std::uint32_t check) -> std::optional<AccessSite> {
    if (check >= code.checks.size() || code.checks[check].members.empty()) return {};
    return code.checks[check].members.front().site;
  };
  FailedCheck failed;
  failed.kind = kind;
  failed.launch = record.launch;
  failed.site = site_of(record.check).value_or(AccessSite());
  if (kind != FailedCheck::Kind::warp_mask) failed.other = site_of(record.other_check);
  failed.origin = code.checks[record.check].origin;
  failed.block = dim3_of(record.block);
  failed.thread = dim3_of(record.thread);
  failed.other_thread = record.other_thread;
  failed.address = Address{record.address};
  return {std::move(failed)};
}

void add_events(const abi::Record& record, const InstrumentedKernel& code, std::vector<Records::Event>& events) {
  const auto add_check = [&](FailedCheck::Kind kind) { events.emplace_back(failed_check(kind, record, code)); };
  switch (code.checks[record.check].kind) {
    case AccessCheck::Kind::access: return add_accesses(record, code, events);
    case AccessCheck::Kind::race: return add_check(FailedCheck::Kind::race);
    case AccessCheck::Kind::barrier: return add_check(FailedCheck::Kind::barrier);
    case AccessCheck::Kind::warp_mask: return add_check(FailedCheck::Kind::warp_mask);
    case AccessCheck::Kind::unwritten: return add_check(FailedCheck::Kind::unwritten);
    case AccessCheck::Kind::no_slot:
      events.emplace_back(
          Gap{"shared memory and barriers in blocks that found no room for their checks", {}, {}, "launch"});
      return;
    case AccessCheck::Kind::use: return;
  }
}

}  // namespace

std::uint64_t Records::add_code(std::shared_ptr<const InstrumentedKernel> code) {
  codes_.push_back(std::move(code));
  return codes_.size() - 1;
}

abi::Ticket Records::new_ticket(std::uint64_t code, bool is_node) {
  const abi::Ticket ticket = ++launches_ << (code_bits + 1) | (is_node ? node_bit : 0) | code;
  if (!is_node) unsettled_.push_back(ticket);
  return ticket;
}

std::vector<Records::Event> Records::take_events() {
  std::vector<Event> events;
  for (const auto& [context, log] : logs_) {
    log->take(records_);
    if (log->has_overflowed())
      events.emplace_back(Gap{"failed checks that found the log full", "mend what is reported, and run again"});
  }
  std::erase_if(records_, [&](const abi::Record& record) {
    if ((record.launch & node_bit) != 0 ? unsettled_graphs_ > 0 : std::ranges::count(unsettled_, record.launch) != 0)
      return false;
    // A kernel with a wild pointer can write into the log.
    const std::uint64_t code = record.launch % node_bit;
    if (code < codes_.size() && record.check < codes_[code]->checks.size()) add_events(record, *codes_[code], events);
    return true;
  });
  return events;
}

}  // namespace cuvet
