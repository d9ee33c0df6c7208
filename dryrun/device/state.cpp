#include "dryrun/device/state.hpp"

#include <array>
#include <atomic>
#include <deque>
#include <map>

#include "dryrun/device/devices.hpp"

namespace cuvet::dryrun {
namespace {

struct Omissions {
  using Launches = std::map<std::array<std::string, 3>, std::uint64_t>;

  std::mutex mutex;
  Launches untaken_launches;
  std::deque<Launches::iterator> untaken;
};

std::atomic<bool> any_untaken, any_skipped, gave_up_polling;

}  // namespace

void omit(std::string what, std::string remedy, std::string kernel, std::uint64_t skipped_launches) {
  auto& all = immortal<Omissions>();
  const std::lock_guard lock(all.mutex);
  const auto [entry, is_new] =
      all.untaken_launches.try_emplace({std::move(what), std::move(remedy), std::move(kernel)}, 0);
  if (is_new || (skipped_launches != 0 && entry->second == 0)) all.untaken.push_back(entry);
  entry->second += skipped_launches;
  if (skipped_launches != 0) any_skipped = true;
  any_untaken = !all.untaken.empty();
}

void note_polling_was_given_up() { gave_up_polling = true; }

bool take_omission(Omission& omission) {
  if (!any_untaken || is_forked_child()) return false;
  auto& all = immortal<Omissions>();
  const std::lock_guard lock(all.mutex);
  if (all.untaken.empty()) return false;
  auto& [texts, launches] = *all.untaken.front();
  omission = {texts[0], texts[1], texts[2], std::exchange(launches, 0)};
  omission.was_polling = omission.skipped_launches != 0 && gave_up_polling.exchange(false);
  all.untaken.pop_front();
  any_untaken = !all.untaken.empty();
  return true;
}

bool has_skipped_a_launch() { return any_skipped; }

}  // namespace cuvet::dryrun
