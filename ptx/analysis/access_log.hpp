// Collects the accesses of a rehearsal's threads into its result.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "ptx/analysis/rehearsal_memory.hpp"
#include "ptx/ir.hpp"

namespace cuvet::ptx {

// An instruction that is being executed.
struct CallSite {
  const Function* function = nullptr;
  const Instruction* instruction = nullptr;
};

class AccessLog {
 public:
  using Filter = std::function<bool(const RehearsedAccess&)>;

  // It keeps only the accesses that `keeps` accepts, if that is given.
  explicit AccessLog(Filter keeps = {}) : keeps_(std::move(keeps)) {}

  // What the accesses that follow have in common: their thread.
  void start_thread(RehearsedAccess::Thread thread, Dim3 block_index, Dim3 thread_index);

  // `stack` is outermost first, and ends with the access. `access` needs no instruction, thread, frame or range.
  void add(std::span<const CallSite> stack, PointerId pointer, const KnownOrigin& origin,
           const RehearsedAccess& access);
  void use_dynamic_shared(Bytes end) { result_.dynamic_shared = std::max(result_.dynamic_shared, end); }

  [[nodiscard]] std::size_t accesses_of_thread() const { return of_thread_.size(); }
  Rehearsal take() { return std::move(result_); }

 private:
  std::int32_t frame_of(std::span<const CallSite> stack);

  Filter keeps_;
  Rehearsal result_;
  RehearsedAccess::Thread thread_ = RehearsedAccess::Thread::first;
  Dim3 block_index_, thread_index_;
  std::map<const Instruction*, std::uint32_t> instruction_numbers_;
  std::map<std::tuple<const Instruction*, PointerId, bool, std::uint32_t>, std::size_t> of_thread_;
  std::map<std::tuple<std::int32_t, std::string_view, std::string_view, std::uint32_t>, std::int32_t> frame_numbers_;
};

}  // namespace cuvet::ptx
