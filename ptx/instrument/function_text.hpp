// The text of one function while it is rewritten. Whatever no pass touches stays as the compiler wrote it.
#pragma once

#include <map>
#include <set>
#include <span>

#include "ptx/module.hpp"

namespace cuvet::ptx::instrument {

class FunctionText {
 public:
  explicit FunctionText(const Function& function) : function_(function), body_(function.body()) {}

  // A new register of a type such as "b64", valid in the whole function.
  std::string new_register(std::string_view type);
  std::string new_label();
  // A register that holds `opcode register, operands` from the function's start. Equal requests share one.
  std::string invariant(std::string_view type, std::string_view opcode, const std::string& operands);
  // A register with the address of an array in local memory, which is as large as the largest request for its name.
  std::string local_array(std::string_view name, Bytes size);

  // Statements are put in the order given.
  void at_start(const std::string& statements) { start_ += statements; }
  void before(Index instruction, const std::string& statements);
  void after(Index instruction, const std::string& statements);
  void replace(Span span, std::string with) { edits_.push_back({span, std::move(with)}); }
  void insert(std::uint32_t position, std::string words) { replace({position, position}, std::move(words)); }
  void add_parameter(const std::string& declaration);

  // Whether statements that branch or call have been put between two instructions.
  [[nodiscard]] bool branches_between(Index first, Index last) const {
    return branches_.upper_bound(first) != branches_.upper_bound(last);
  }

  // A register or an immediate, as the function writes it.
  [[nodiscard]] std::string spell(const Operand& operand) const;
  // The guard, such as "@!%p1 ", that holds when a guarded instruction is not executed.
  [[nodiscard]] std::string unless_guard_of(const Instruction& instruction) const;

  // The function, without its `.loc` directives, which name sections that are left behind.
  std::string finish() &&;

 private:
  struct Edit {
    Span span;
    std::string with;
    bool ends_instruction = false;  // it precedes what is put before the next one, which may start in the same place
  };

  void hoist_arrays();

  const Function& function_;
  const Body& body_;
  std::vector<Edit> edits_;
  std::string declarations_, start_;
  std::map<std::string_view, Bytes> local_sizes_;
  std::map<std::string, std::string> invariants_;
  std::set<Index> branches_;  // the instructions that they come before
  unsigned names_ = 0;
};

// The value of an operand that is a decimal immediate.
std::optional<std::int64_t> immediate_of(std::string_view operand);

// Statements that a pass is about to put in one place.
class Statements {
 public:
  explicit Statements(FunctionText& code) : code_(code) {}

  template <class... Args>
  void emit(fmt::format_string<Args...> pattern, Args&&... arguments) {
    text_ += text(pattern, std::forward<Args>(arguments)...) + "\n";
  }

  // A new register that holds `opcode register, operands`.
  std::string compute(std::string_view type, std::string_view opcode, const std::string& operands) {
    std::string result = code_.new_register(type);
    emit("{} {}, {};", opcode, result, operands);
    return result;
  }

  // The `or` or the `and` of two predicates. Either may be empty, and is then left out.
  std::string either(const std::string& a, const std::string& b) { return joined("or.pred", a, b); }
  std::string both(const std::string& a, const std::string& b) { return joined("and.pred", a, b); }

  // A signed operation such as "add" on integers of 32 or 64 bits. It is done here if both are immediates.
  std::string integer(std::string_view operation, unsigned bits, const std::string& a, const std::string& b);
  // An integer that is cut, or extended with or without its sign, to another width.
  std::string resized(const std::string& value, unsigned from, unsigned to, bool is_signed = true);

  void run_if(const std::string& predicate, const Statements& statements) {
    const std::string end = code_.new_label();
    emit("@!{0} bra {1};\n{2}{1}:", predicate, end, statements.finish());
  }

  // Skips the statements that follow if the guard, such as "@!%p1 ", holds.
  void skip_rest(const std::string& guard) {
    if (end_.empty()) end_ = code_.new_label();
    emit("{}bra {};", guard, end_);
  }
  void skip_rest_with(const Instruction& instruction) {
    if (instruction.is_guarded()) skip_rest(code_.unless_guard_of(instruction));
  }

  [[nodiscard]] std::string finish() const { return end_.empty() ? text_ : text("{}{}:\n", text_, end_); }

 private:
  std::string joined(std::string_view opcode, const std::string& a, const std::string& b) {
    return a.empty() || b.empty() ? a + b : compute("pred", opcode, text("{}, {}", a, b));
  }

  FunctionText& code_;
  std::string text_, end_;
};

}  // namespace cuvet::ptx::instrument
