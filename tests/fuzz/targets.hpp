// What is done with untrusted device code. libFuzzer and the seeded property tests both drive these.
#pragma once

#include "binary/device/asserts.hpp"
#include "binary/device/device_image.hpp"
#include "binary/device/embedded_ptx.hpp"
#include "binary/source_lines.hpp"
#include "ptx/analysis/flow.hpp"
#include "ptx/analysis/rehearsal.hpp"
#include "ptx/instrument/instrument.hpp"

namespace cuvet::fuzz {

// Pointers that are not null, and counts that are small: a long loop would take all of the fuzzer's time.
inline Blob arguments_for(const std::vector<Slot>& slots) {
  Blob arguments(total_size(slots), 0x11);
  for (const Slot& slot : slots) {
    if (slot.size == 4) std::fill_n(arguments.data() + slot.offset + 1, 3, 0);
  }
  return arguments;
}

// Returns how many accesses were rehearsed.
inline std::size_t analyse(const ptx::Program& program) {
  std::size_t accesses = 0;
  for (const auto& module : program.modules()) {
    for (const ptx::Function& function : module->functions()) {
      for (const ptx::Instruction& instruction : function.body().instructions)
        ptx::source_frames(function, instruction);
      if (!function.is_kernel || total_size(function.slots()) > 32764) continue;
      ptx::analyse_flow(program, function.name);
      for (const bool thorough : {false, true}) ptx::instrument::instrument(program, function.name, thorough);
      accesses +=
          ptx::rehearse(program, function.name, {{3}, {64}, 0, arguments_for(function.slots())}).accesses.size();
    }
  }
  return accesses;
}

inline std::size_t ptx_text(ByteView data) { return analyse(ptx::Program(std::string(data.begin(), data.end()))); }

inline std::size_t cubin(ByteView data) {
  const Cubin file(data);
  may_assert(file, "by_value");
  return embedded_ptx(file, read_line_table).size() + describe_cubin(file).kernels.size();
}

inline std::size_t fatbin(ByteView data) {
  DeviceImage image({data}, read_line_table);
  if (const auto program = image.ptx_for(90)) analyse(*program);
  return image.describe(90).kernels.size() + image.describe(120).kernels.size();
}

}  // namespace cuvet::fuzz
