#include "ptx/analysis/rehearsal.hpp"

#include "ptx/analysis/rehearsed_thread.hpp"
#include "ptx/analysis/witness.hpp"

namespace cuvet::ptx {
namespace {

using Position = RehearsedThread::Position;
using Which = RehearsedAccess::Thread;

// A grid is rounded up to whole blocks, so its last threads often do nothing. This bisects each axis for the last one
// that accesses memory. Any thread is good evidence, so it does not matter if the kernel has no such boundary.
Position last_with_work(const RehearsedLaunch& launch, const Position& last) {
  const auto has_work = [&](const Position& position) {
    return RehearsedThread(launch, position, nullptr).run(Which::last);
  };
  if (has_work(last)) return last;
  Position found{last[0] / 2, last[1] / 2, last[2] / 2};
  if (!has_work(found)) found = {};
  if (!has_work(found)) return last;
  for (std::size_t axis = 0; axis < found.size(); ++axis) {
    for (std::uint64_t beyond = last[axis] + 1; beyond - found[axis] > 1;) {
      Position middle = found;
      middle[axis] += (beyond - found[axis]) / 2;
      (has_work(middle) ? found[axis] : beyond) = middle[axis];
    }
  }
  return found;
}

}  // namespace

Rehearsal rehearse(const Program& program, std::string_view kernel, const LaunchInput& input) {
  const Function* function = program.function(kernel);
  if (function == nullptr || total_size(function->slots()) != input.arguments.size()) return {};
  const auto [grid, block] = function->shape_of_launch(input.grid, input.block);
  if (grid.volume() == 0 || block.volume() == 0) return {};
  const RehearsedLaunch launch{program, *function, input, grid, block};
  const Position last{std::uint64_t{grid.x} * block.x - 1, std::uint64_t{grid.y} * block.y - 1,
                      std::uint64_t{grid.z} * block.z - 1};
  if (input.sought) return find_witness(launch, last, *input.sought);

  AccessLog log;
  RehearsedThread(launch, {}, &log).run(Which::first);
  if (last[0] > 0) RehearsedThread(launch, {1}, &log).run(Which::second);
  if (last != Position{}) RehearsedThread(launch, last_with_work(launch, last), &log).run(Which::last);
  return log.take();
}

}  // namespace cuvet::ptx
