#include "ptx/instrument/thread_state.hpp"

#include "model/instrumented_taints.hpp"

namespace cuvet::ptx::instrument {

ThreadState::ThreadState(FunctionText& code, std::string launch, const std::string& given)
    : block(code.new_register("b64")),
      words(code.new_register("b32")),
      has_taints(code.new_register("b32")),
      written(code.new_register("b64")),
      now(code.new_register("b32")),
      barrier_time(code.new_register("b32")),
      barriers(code.new_register("b32")),
      launch_(std::move(launch)),
      address_(given) {
  if (!given.empty()) {
    code.at_start(restore());
    return;
  }
  address_ = code.invariant("b64", "cvta.local.u64", code.local_array("cuvet_thread", sizeof(abi::Thread)));
  for (const Field& field : fields())
    code.at_start(
        text("mov.b{} {}, {};\n", field.bits, field.reg, field.reg == now || field.reg == barrier_time ? 1 : 0));
}

std::array<ThreadState::Field, 7> ThreadState::fields() const {
  return {{{block, 64, offsetof(abi::Thread, block)},
           {words, 32, offsetof(abi::Thread, words)},
           {has_taints, 32, offsetof(abi::Thread, has_taints)},
           {written, 64, offsetof(abi::Thread, written)},
           {now, 32, offsetof(abi::Thread, now)},
           {barrier_time, 32, offsetof(abi::Thread, barrier_time)},
           {barriers, 32, offsetof(abi::Thread, barriers)}}};
}

std::string ThreadState::save(std::span<const Field> fields) const {
  std::string statements = text("st.b64 [{}+{}], {};\n", address_, offsetof(abi::Thread, launch), launch_);
  for (const auto& [reg, bits, place] : fields) statements += text("st.b{} [{}+{}], {};\n", bits, address_, place, reg);
  return statements;
}

std::string ThreadState::save() const { return save(fields()); }

std::string ThreadState::save_shadow() const {
  const std::array all = fields();
  return save(std::span(all).first(3));
}

std::string ThreadState::restore() const {
  std::string statements;
  for (const auto& [reg, bits, place] : fields())
    statements += text("ld.b{} {}, [{}+{}];\n", bits, reg, address_, place);
  return statements;
}

}  // namespace cuvet::ptx::instrument
