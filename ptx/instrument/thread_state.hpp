// What --thorough knows of a thread, in registers of a function. See abi::Thread, through which it passes calls.
#pragma once

#include "ptx/instrument/function_text.hpp"

namespace cuvet::ptx::instrument {

class ThreadState {
 public:
  // `given` is the address of a caller's abi::Thread, and is empty in a kernel.
  ThreadState(FunctionText& code, std::string launch, const std::string& given);

  // The generic address of the abi::Thread.
  [[nodiscard]] const std::string& address() const { return address_; }
  // Statements that write the registers there, and that read them back.
  [[nodiscard]] std::string save() const;
  [[nodiscard]] std::string restore() const;
  // Writes only what following taints reads.
  [[nodiscard]] std::string save_shadow() const;

  const std::string block, words, has_taints, written, now, barrier_time, barriers;

 private:
  struct Field {
    const std::string& reg;
    unsigned bits;
    Bytes place;
  };
  [[nodiscard]] std::array<Field, 7> fields() const;
  [[nodiscard]] std::string save(std::span<const Field> fields) const;

  std::string launch_, address_;
};

}  // namespace cuvet::ptx::instrument
