#include "ptx/instrument/rewriting.hpp"

#include "model/instrumented_taints.hpp"

namespace cuvet::ptx::instrument {

Rewriting::Rewriting(const Function& of, KernelPlan& in)
    : function(of), body(of.body()), plan(in), provenance(of), code(of) {
  for (const Instruction& instruction : body.instructions) accesses_.push_back(accesses_of(instruction, body));
}

std::string Rewriting::thread() {
  if (!function.is_kernel) return own_word(sizeof(Address));
  if (!thread_.empty()) return thread_;
  thread_ = code.invariant("b64", "cvta.local.u64", code.local_array("cuvet_thread", sizeof(abi::Thread)));
  code.at_start(call_of("cuvet_thread_begins", {{"b64", thread_}, {"b64", launch()}}));
  return thread_;
}

std::string call_of(std::string_view function, std::initializer_list<CallArgument> arguments,
                    std::initializer_list<std::string> results) {
  std::string statements = "{\n";
  std::vector<std::string> names;
  for (const auto& [type, value] : arguments) {
    names.push_back(text("cuvet_argument{}", names.size()));
    statements += text(".param .{0} {1}; st.param.{0} [{1}], {2};\n", type, names.back(), value);
  }
  if (results.size() == 0) return statements + text("call {}, ({});\n}}\n", function, join(names, ", "));

  statements += results.size() == 1 ? ".param .b64 cuvet_result;\n"
                                    : text(".param .align 8 .b8 cuvet_result[{}];\n", 8 * results.size());
  statements += text("call (cuvet_result), {}, ({});\n", function, join(names, ", "));
  for (Bytes offset = 0; const std::string& result : results) {
    statements += text("ld.param.b64 {}, [cuvet_result+{}];\n", result, std::exchange(offset, offset + 8));
  }
  return statements + "}\n";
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
