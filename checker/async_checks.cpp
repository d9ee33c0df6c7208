#include "checker/async_checks.hpp"

#include "rules/rules.hpp"

namespace cuvet {
namespace {

constexpr std::size_t max_pending = 64, max_unwatched = 8;
constexpr Bytes sample_size = 512;

bool overlap(Address a, Bytes a_size, Address b, Bytes b_size) { return a < b + b_size && b < a + a_size; }

}  // namespace

void AsyncChecks::before_copy(const Copy& copy) {
  const Allocation* target = state_.model.memory.find(copy.to.address);
  if (!copy.asynchronous || target == nullptr || !target->is_private()) program_may_know_progress();
}

void AsyncChecks::program_may_know_progress() {
  for (Pending& pending : pending_) pending.unwatched = false;
}

// A kernel or a stream operation may set a flag in memory that the host polls.
bool AsyncChecks::device_may_have_signalled(Moment since) const {
  const Memory& memory = state_.model.memory;
  return std::any_of(memory.live().begin(), memory.live().end(), [&](const auto& entry) {
    return !entry.second.is_private() && !memory.is_untouched_since(entry.second, since);
  });
}

// Its start, middle and end: a buffer that is refilled changes there.
std::size_t AsyncChecks::digest_of(const Copy& copy) const {
  const Bytes size = std::min(copy.width, sample_size);
  std::size_t digest = 0;
  for (const Bytes offset : {Bytes{0}, (copy.width - size) / 2, copy.width - size}) {
    const Blob sample = state_.evidence.world.read(copy.from->address + offset, size);
    digest = digest * 31 + std::hash<std::string_view>()({reinterpret_cast<const char*>(sample.data()), sample.size()});
  }
  return digest;
}

void AsyncChecks::copy_queued(const Copy& copy, Marker marker) {
  const Memory& memory = state_.model.memory;
  World& world = state_.evidence.world;
  std::erase_if(pending_, [&world](const Pending& p) { return !p.unwatched && world.has_passed(p.marker); });
  if (pending_.size() >= max_unwatched) pending_[pending_.size() - max_unwatched].unwatched = false;
  const Allocation* target = memory.find(copy.to.address);
  const Allocation* source = copy.from ? memory.find(copy.from->address) : nullptr;

  // What the device writes into pinned memory arrives in stream order, and is not the host's doing.
  if (target != nullptr && target->is_on_host()) {
    std::erase_if(pending_, [&](const Pending& p) {
      return p.is_upload && overlap(p.copy.from->address, p.copy.width, copy.to.address, copy.extent(copy.to));
    });
    pending_.push_back({copy, marker, false});
    // With no room to remember this write, no later change can be blamed on the host.
    if (pending_.size() > 16 * max_pending) has_overflowed_ = true;
  } else if (source != nullptr && source->is_on_host() && copy.is_linear() && copy.width != 0 &&
             pending_.size() < max_pending) {
    const bool being_written = std::any_of(pending_.begin(), pending_.end(), [&](const Pending& p) {
      return !p.is_upload && overlap(p.copy.to.address, p.copy.extent(p.copy.to), copy.from->address, copy.width);
    });
    const bool kernels_may_write = !memory.is_untouched_since(*source, source->born) && state_.model.timeline.is_busy();
    if (!being_written && !kernels_may_write)
      pending_.push_back({copy, marker, true, digest_of(copy), memory.now(), true});
  }
  if (is_blind()) pending_.clear();
}

void AsyncChecks::review_pending(const Call& call, std::optional<Address> being_freed) {
  if (pending_.empty()) return;
  World& world = state_.evidence.world;
  const Allocation* doomed = being_freed ? state_.model.memory.find(*being_freed) : nullptr;
  std::erase_if(pending_, [&](const Pending& p) {
    if (is_blind() || (!p.unwatched && world.has_passed(p.marker))) return true;
    if (!p.is_upload) return false;
    const bool freed = doomed != nullptr && doomed->holds(p.copy.from->address);
    if (!freed && digest_of(p.copy) == p.digest) return false;
    using rules::Disturbance;
    const auto report = [&](Disturbance how) {
      state_.reporter.report(rules::pending_source_disturbed(p.copy, call, how, state_.evidence));
    };
    // Only if the copy is still queued after the look is the change sure to have come first.
    if (!world.has_passed(p.marker)) {
      report(freed ? Disturbance::freed : Disturbance::changed);
    } else if (!freed && p.unwatched && !device_may_have_signalled(p.queued_at)) {
      report(Disturbance::changed_without_waiting);
    }
    return true;
  });
  // before_copy tells which copies are waits.
  if (call.kind != CallKind::launch && call.kind != CallKind::graph_launch && call.kind != CallKind::copy)
    program_may_know_progress();
}

}  // namespace cuvet
