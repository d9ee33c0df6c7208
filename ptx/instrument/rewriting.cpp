#include "ptx/instrument/rewriting.hpp"

namespace cuvet::ptx::instrument {

Rewriting::Rewriting(const Function& of, KernelPlan& in)
    : function(of), body(of.body()), plan(in), provenance(of), code(of) {
  for (const Instruction& instruction : body.instructions) {
    std::vector<MemoryAccess>& accesses = accesses_.emplace_back(accesses_of(instruction, body));
    for (MemoryAccess& access : accesses) {
      const Value count = access.count != nullptr ? provenance.of(*access.count) : Value();
      if (count.may_point() || count.constant.value_or(0) <= 0) continue;
      access.size += static_cast<std::uint32_t>(count.constant.value()) * access.count_bits / 8;
      access.count = nullptr;
    }
  }
}

const ThreadState& Rewriting::thread() {
  if (!thread_) thread_.emplace(code, launch(), function.is_kernel ? "" : own_word(sizeof(Address)));
  return *thread_;
}

Frames frames_of(const Function& function, const Instruction& instruction) {
  Frames frames;
  for (const SourceFrame& frame : source_frames(function, instruction)) {
    frames.push_back({std::string(frame.function), std::string(frame.file), frame.line});
  }
  if (frames.empty()) frames.push_back({std::string(function.name), {}, 0});
  return frames;
}

}  // namespace cuvet::ptx::instrument
