// Follows taints by a table of steps, which a thread runs only if it has met unwritten bytes.
//
// The steps of a stretch of straight code are put off to its end. Until then the kernel only gathers whether any of the
// stretch's accesses is suspect, and keeps the addresses and predicates that the steps read. The taints lie in local
// memory, so they take no registers from a kernel that has none.
#pragma once

#include "model/instrumented_taints.hpp"
#include "ptx/instrument/rewriting.hpp"

namespace cuvet::ptx::instrument {

// What holds a taint: one of abi::TaintFrame's fixed slots, or a register of the function.
using Holder = Index;
inline constexpr Holder clean = abi::TaintFrame::clean_slot, scratch = abi::TaintFrame::scratch_slot;
constexpr Holder holder_of(Index reg) { return abi::TaintFrame::fixed_slots + reg; }

// An abi::TaintStep whose holders have no slots yet.
struct Step {
  using Kind = abi::TaintStep::Kind;

  Kind kind = Kind::moved;
  Holder to = scratch;
  std::array<Holder, 3> from = {};
  std::uint8_t input = 0;
  std::int64_t offset = 0;
  Bytes size = 0;
  std::uint32_t check = 0;
  bool is_shared = false;
  std::uint8_t guard = abi::TaintStep::unguarded;
  Index block = 0;
};

class TaintScript {
 public:
  explicit TaintScript(Rewriting& function);

  // The steps that follow belong to this instruction, and happen only if it does.
  void begin(const Instruction& instruction, Statements& statements);
  // Has the steps that follow happen only if a predicate holds, or always if it is empty.
  void guard_by(std::string predicate) { guard_ = std::move(predicate); }
  void add(Step step);
  // Keeps a value for the steps, and gives its number. A register is kept once until it is `reassigned`.
  std::uint8_t input(const std::string& value, unsigned bits, Statements& statements);
  void reassigned(const std::string& reg) { numbers_.erase(reg); }

  // A predicate that holds if the steps so far will be run.
  [[nodiscard]] const std::string& suspect() const { return suspect_; }
  void suspect_if(const std::string& predicate, Statements& statements) {
    statements.emit("or.pred {0}, {0}, {1};", suspect_, predicate);
  }
  // A callee or a caller may have met unwritten bytes.
  void suspect_if_thread_has_taints(Statements& statements);

  // Runs the steps so far, if the thread needs that.
  void run(Statements& statements);
  // The same, unless there is room for the inputs of another instruction.
  void make_room(Statements& statements);
  // Whether a step that is yet to be run marks memory as written.
  [[nodiscard]] bool has_marks() const { return has_marks_; }

  // The declaration of the table.
  std::string finish();

 private:
  struct Input {
    std::string copy;
    unsigned bits = 0;
  };

  std::string frame(std::size_t slots = 0);

  Rewriting& function_;
  const std::string table_, suspect_, has_slots_;
  std::vector<Step> steps_;
  std::size_t steps_run_ = 0;
  std::vector<Input> inputs_;
  std::map<std::string, std::uint8_t> numbers_;
  std::string guard_;  // a predicate of cuvet's own
  bool has_marks_ = false, has_shuffles_ = false;
  Index block_ = 0;
  Statements* statements_ = nullptr;
};

}  // namespace cuvet::ptx::instrument
