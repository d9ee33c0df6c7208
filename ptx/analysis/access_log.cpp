#include "ptx/analysis/access_log.hpp"

namespace cuvet::ptx {

void AccessLog::start_thread(RehearsedAccess::Thread thread, Dim3 block_index, Dim3 thread_index) {
  thread_ = thread;
  block_index_ = block_index;
  thread_index_ = thread_index;
  of_thread_.clear();
}

void AccessLog::add(std::span<const CallSite> stack, PointerId pointer, const KnownOrigin& origin,
                    const RehearsedAccess& access) {
  if (keeps_ && !keeps_(access)) return;
  const Instruction* instruction = stack.back().instruction;
  const auto [entry, is_new] =
      of_thread_.try_emplace({instruction, pointer, access.exact, access.width}, result_.accesses.size());
  if (is_new) {
    RehearsedAccess& added = result_.accesses.emplace_back(access);
    added.origin = origin;
    added.instruction = instruction_numbers_.try_emplace(instruction, instruction_numbers_.size()).first->second;
    added.thread = thread_;
    added.block_index = block_index_;
    added.thread_index = thread_index_;
    added.lowest = added.highest = access.first;
    added.frame = frame_of(stack);
  }
  RehearsedAccess& all = result_.accesses[entry->second];
  // The range must be one of reads of initial bytes throughout, or say that it is not.
  all.reads_initial = all.reads_initial && access.reads_initial;
  all.lowest = std::min(all.lowest, access.first);
  all.highest = std::max(all.highest, access.first);
}

std::int32_t AccessLog::frame_of(std::span<const CallSite> stack) {
  std::int32_t caller = -1;
  for (const CallSite& site : stack) {
    const std::vector<SourceFrame> frames = source_frames(*site.function, *site.instruction);
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
      const auto [entry, is_new] =
          frame_numbers_.try_emplace({caller, frame->function, frame->file, frame->line}, result_.frames.size());
      if (is_new)
        result_.frames.push_back({{std::string(frame->function), std::string(frame->file), frame->line}, caller});
      caller = entry->second;
    }
  }
  return caller;
}

}  // namespace cuvet::ptx
