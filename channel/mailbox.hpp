// The memory that a watched process shares with its helper. The process holds no descriptor for it, so a program
// that closes or reuses descriptors cannot break it, and what it holds outlives the process.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>

#include "common/level.hpp"

namespace cuvet {

struct Mailbox {
  static constexpr int helper_descriptor = 3;
  static constexpr std::size_t tally_slots = 4096, gap_slots = 4096;

  enum class Turn : std::uint32_t { program, helper };

  // How the program left. It stays `none` in one that crashes or is killed.
  enum class Ending : std::uint8_t { none, succeeded, failed, exec };

  struct Verdict {
    std::atomic<bool> fails;  // a finding has reached --fail-on
    std::atomic<bool> has_error;
    std::atomic<bool> unheard;  // a launcher above the process could not be told
  };

  struct Tally {
    std::atomic<std::uint64_t> count;
    std::atomic<Level> on_success, on_failure;
  };

  // Threads that shared one cache line would pass it round at every call.
  struct alignas(64) Counts {
    std::atomic<std::uint64_t> calls, launches, copies;
    std::atomic<std::uint64_t> instrumented_launches;  // those that ran with all their accesses checked
    std::atomic<std::uint64_t> executed_launches;  // those that a dry run's stand-in ran to their end or their fault
  };

  // Maps the file, in place of `old` if that is given. Throws std::system_error.
  static Mailbox& attach(int fd, Mailbox* old = nullptr);

  // Leaves a message and gives the other side its turn.
  void pass(Turn to, std::string_view message);
  // False if it is not `side`'s turn within the time.
  bool await(Turn side, std::chrono::milliseconds limit);
  [[nodiscard]] std::string_view message() const { return {payload.data(), std::min(size, payload.size())}; }

  // Null for an id past the last slot.
  Tally* tally(std::size_t id) { return id < tallies.size() ? &tallies[id] : nullptr; }
  std::atomic<std::uint64_t>* gap_count(std::size_t id) { return id < gap_counts.size() ? &gap_counts[id] : nullptr; }

  // Records that the process runs on unchecked. It needs no lock and no helper.
  void set_stopped(std::string_view why) { (why.empty() ? "?" : why).copy(stopped.data(), stopped.size() - 1); }
  // Empty while checking goes on.
  [[nodiscard]] std::string_view why_stopped() const {
    return {stopped.data(), std::find(stopped.begin(), stopped.end(), '\0')};
  }

  std::array<Counts, 256> counts;  // one for each thread, but the last is for all the rest
  alignas(64) std::atomic<Turn> turn;
  std::size_t size;
  std::atomic<Ending> ending;
  std::atomic<bool> is_stalled;  // the last message::StandBy still holds
  Verdict verdict;
  std::array<char, 256> stopped;
  std::array<Tally, tally_slots> tallies;                        // by FindingId
  std::array<std::atomic<std::uint64_t>, gap_slots> gap_counts;  // by GapId
  std::array<char, std::size_t{32} << 20> payload;               // pages cost nothing until they are used
};

}  // namespace cuvet
