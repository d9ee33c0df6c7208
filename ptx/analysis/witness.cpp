#include "ptx/analysis/witness.hpp"

namespace cuvet::ptx {
namespace {

class WitnessSearch {
 public:
  using Position = RehearsedThread::Position;

  WitnessSearch(const RehearsedLaunch& launch, const Position& last, const SoughtAccess& sought)
      : launch_(launch), last_(last), sought_(sought), first_(first_with_work()) {}

  [[nodiscard]] Rehearsal run() const {
    Rehearsal found = accesses(first_, sought_.start, sought_.size);
    if (sought_.possible) return found;
    if (found.accesses.empty()) found = around(sought_.start + (sought_.size - 1));
    if (!found.accesses.empty()) return found;

    // In a loop that strides over the grid, each thread is as far from the first one in every turn.
    const Rehearsal before = accesses(first_, sought_.buffer, sought_.start - sought_.buffer);
    const auto nearest = std::ranges::max_element(before.accesses, {}, &RehearsedAccess::highest);
    if (nearest == before.accesses.end() || nearest->highest == nearest->lowest) return {};
    return around(nearest->lowest + (sought_.start - nearest->highest));
  }

 private:
  [[nodiscard]] Rehearsal accesses(const Position& position, Address start, Bytes size) const {
    AccessLog log([&](const RehearsedAccess& a) {
      return (a.exact || sought_.possible) && (a.writes || !sought_.writes) && a.first < start + size &&
             start < a.first + a.width;
    });
    RehearsedThread(launch_, position, &log).run(RehearsedAccess::Thread::last);
    return log.take();
  }

  // The threads of a stencil's rim are idle. This bisects each axis, from the middle of the grid towards its start.
  [[nodiscard]] Position first_with_work() const {
    const auto has_work = [this](const Position& position) {
      return begins_by(position, sought_.buffer + sought_.buffer_size);
    };
    Position found{last_[0] / 2, last_[1] / 2, last_[2] / 2};
    if (has_work({}) || !has_work(found)) return {};
    for (std::size_t axis = 0; axis < found.size(); ++axis) {
      for (std::uint64_t lowest = 0; lowest < found[axis];) {
        Position middle = found;
        middle[axis] = lowest + (found[axis] - lowest) / 2;
        has_work(middle) ? found[axis] = middle[axis] : lowest = middle[axis] + 1;
      }
    }
    return found;
  }

  // A thread that leaves the buffer alone is taken to lie past the end of the work.
  [[nodiscard]] bool begins_by(const Position& position, Address target) const {
    return std::ranges::any_of(accesses(position, sought_.buffer, sought_.buffer_size).accesses,
                               [target](const RehearsedAccess& a) { return a.lowest <= target; });
  }

  // Bisects for the last thread that begins no later than `target`, and tries it and the ones before it.
  [[nodiscard]] Rehearsal around(Address target) const {
    Position found = first_;
    for (std::size_t axis = found.size(); axis-- > 0;) {
      for (std::uint64_t beyond = last_[axis] + 1; beyond - found[axis] > 1;) {
        Position middle = found;
        middle[axis] += (beyond - found[axis]) / 2;
        (begins_by(middle, target) ? found[axis] : beyond) = middle[axis];
      }
    }
    constexpr unsigned neighbours = 4;
    for (unsigned tried = 1;; ++tried, --found[0]) {
      Rehearsal witness = accesses(found, sought_.start, sought_.size);
      if (!witness.accesses.empty() || tried == neighbours || found[0] == 0) return witness;
    }
  }

  const RehearsedLaunch& launch_;
  const Position& last_;
  const SoughtAccess& sought_;
  const Position first_;
};

}  // namespace

Rehearsal find_witness(const RehearsedLaunch& launch, const RehearsedThread::Position& last,
                       const SoughtAccess& sought) {
  return WitnessSearch(launch, last, sought).run();
}

}  // namespace cuvet::ptx
