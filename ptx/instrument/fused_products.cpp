#include "ptx/instrument/fused_products.hpp"

namespace cuvet::ptx::instrument {
namespace {

bool may_be_contracted(const Instruction& instruction) {
  constexpr std::array modes = {Modifier::rn, Modifier::rz, Modifier::rm, Modifier::rp};
  return kind_of(instruction.type()) == TypeKind::floating && instruction.operands.size() == 3 &&
         std::ranges::none_of(modes, [&](Modifier mode) { return instruction.has(mode); });
}

// An approximate quotient is a product with a reciprocal.
bool is_product(const Instruction& instruction) {
  return (instruction.opcode == Opcode::mul || instruction.opcode == Opcode::div) && may_be_contracted(instruction);
}

bool is_sum(const Instruction& instruction) {
  return (instruction.opcode == Opcode::add || instruction.opcode == Opcode::sub) && may_be_contracted(instruction);
}

// The compiler ends a block at these as well.
bool parts_block(const Instruction& instruction) {
  return instruction.opcode == Opcode::call || (instruction.is_guarded() && destinations_of(instruction).empty());
}

class ProductPass {
 public:
  explicit ProductPass(Rewriting& function) : function_(function), readers_(function.body.registers.size()) {
    for (Index index = 0; index < all_.size(); ++index) {
      const bool has_result = effects_of(all_[index]).result != nullptr;
      for (const Operand& operand : std::span(all_[index].operands).subspan(has_result ? 1 : 0))
        note_reader(operand, index);
    }
  }

  void run() {
    for (Index index = 0; index < all_.size(); ++index) {
      std::vector<Use> uses;
      if (!is_product(all_[index]) || !find_sums({index}, uses)) continue;
      std::erase_if(uses, [&](const Use& use) { return !function_.code.branches_between(index, use.sum); });
      if (!uses.empty()) repeat(all_[index], uses);
    }
  }

 private:
  struct Reader {
    Index instruction;
    const Operand* operand;
  };
  struct Use {
    std::vector<Index> way;  // the product, and the moves and negations that lead from it to the sum
    Index sum;
    const Operand* operand;
  };

  void note_reader(const Operand& operand, Index index) {
    if (operand.is(Operand::Kind::reg)) readers_[operand.index].push_back({index, &operand});
    for (const Operand& item : operand.items) note_reader(item, index);
  }

  // False if anything but a later sum of the product's block uses the result of the last instruction.
  bool find_sums(const std::vector<Index>& way, std::vector<Use>& uses) const {
    const Instruction& last = all_[way.back()];
    const Operand& result = last.operands[0];
    if (last.is_guarded() || !result.is(Operand::Kind::reg) ||
        function_.provenance.assignments(result.index).size() != 1)
      return false;
    return std::ranges::all_of(readers_[result.index], [&](const Reader& reader) {
      const Instruction& user = all_[reader.instruction];
      if (reader.instruction <= way.back() || user.block != last.block || std::any_of(&last, &user, parts_block))
        return false;
      if (is_sum(user)) return uses.push_back({way, reader.instruction, reader.operand}), true;
      std::vector<Index> longer = way;
      longer.push_back(reader.instruction);
      return (user.opcode == Opcode::mov || user.opcode == Opcode::neg) && reader.operand == &user.operands.back() &&
             find_sums(longer, uses);
    });
  }

  // The factors are copied where they are read, since they may be overwritten, or known only within braces.
  void repeat(const Instruction& product, const std::vector<Use>& uses) {
    FunctionText& code = function_.code;
    const Module& module = *function_.function.module;
    Statements copies(code);
    std::vector<std::string> factors;
    for (const Operand& factor : std::span(product.operands).subspan(1)) {
      factors.emplace_back(module.text(factor.span));
      if (!factor.is(Operand::Kind::reg)) continue;
      const std::string type = text("b{}", function_.bits_of_register(factor.index));
      factors.back() = copies.compute(type, "mov." + type, factors.back());
    }
    code.before(uses.front().way.front(), copies.finish());

    for (const Use& use : uses) {
      Statements again(code);
      std::string value = join(factors, ", ");
      for (const Index index : use.way)
        value = again.compute(text("b{}", function_.bits_of_register(all_[index].operands[0].index)),
                              module.text(all_[index].mnemonic), value);
      code.before(use.sum, again.finish());
      code.replace(use.operand->span, value);
    }
  }

  Rewriting& function_;
  const std::vector<Instruction>& all_ = function_.body.instructions;
  std::vector<std::vector<Reader>> readers_;
};

}  // namespace

void keep_products_fused(Rewriting& function) { ProductPass(function).run(); }

}  // namespace cuvet::ptx::instrument
