#include "session/blocking_calls.hpp"

namespace cuvet {

BlockingCalls::Id BlockingCalls::enter(const Call& call) {
  const std::lock_guard lock(mutex_);
  calls_.emplace_back(++newest_, call);
  return newest_;
}

void BlockingCalls::leave(Id id, bool is_not_ready) {
  const std::lock_guard lock(mutex_);
  const auto entry = std::ranges::find(calls_, id, &std::pair<Id, Call>::first);
  query_ = is_not_ready ? std::optional(entry->second) : std::nullopt;
  queries_ = is_not_ready ? queries_ + 1 : 0;
  looks_since_query_ = 0;
  calls_.erase(entry);
  if (stalled_ != id && stalled_ != 0) return;
  stalled_ = 0;
  if (!is_not_ready && is_stalled_.load(std::memory_order_relaxed)) is_stalled_ = false;
}

BlockingCalls::Look BlockingCalls::look() {
  constexpr unsigned most_looks_between_queries = 15, fewest_queries = 2;
  const std::lock_guard lock(mutex_);
  Look look{.waiting = {}, .launching = {}, .has_calls = !calls_.empty()};
  for (const auto& [id, call] : calls_) {
    const bool launches = call.kind == CallKind::launch || call.kind == CallKind::graph_launch;
    if (launches && !look.launching) look.launching = call;
    if (id <= newest_at_last_look_ && !look.waiting) std::tie(look.id, look.waiting) = std::tie(id, call);
  }
  newest_at_last_look_ = newest_;
  if (++looks_since_query_ > most_looks_between_queries) query_.reset();
  if (!look.waiting && queries_ >= fewest_queries) look.waiting = query_;
  return look;
}

void BlockingCalls::confirm_stall(const Look& look) {
  const std::lock_guard lock(mutex_);
  stalled_ = !calls_.empty() && calls_.front().first == look.id ? look.id : 0;
  is_stalled_ = stalled_ != 0 || query_.has_value();
}

}  // namespace cuvet
