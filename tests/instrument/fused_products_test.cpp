// A product and its sum stay in one basic block exactly if the compiler could have fused them.
#include <set>

#include "tests/instrument/host.hpp"

namespace cuvet::ptx::instrument {
namespace {

// `rest` follows a product, and a load that is checked only once its index has been loaded.
std::string module_with(const std::string& product, const std::string& rest) {
  return text(R"(.version 8.0
.target sm_90
.address_size 64
.visible .entry sums(.param .u64 data) {{
  .reg .b64 %data, %at; .reg .b32 %index; .reg .f32 %a, %c, %product, %negated, %sum; .reg .pred %never;
  ld.param.u64 %data, [data]; setp.eq.u64 %never, %data, 0;
  ld.global.f32 %a, [%data]; ld.global.u32 %index, [%data+4];
  {} %product, %a, 0f40400000;
  mad.wide.u32 %at, %index, 4, %data; ld.global.f32 %c, [%at]; mov.f32 %a, %c;
  {}
  st.global.f32 [%data], %sum;
  ret;
}})",
              product, rest);
}

bool is_beside_its_sum(const std::string& source) {
  const Program rewritten(instrument(Program(source), "sums").ptx);
  std::set<Index> products;
  for (const Instruction& instruction : rewritten.function("sums")->body().instructions) {
    if (instruction.type() != Type::f32) continue;
    if (instruction.opcode == Opcode::mul || instruction.opcode == Opcode::div) products.insert(instruction.block);
    if (instruction.opcode == Opcode::add) return products.contains(instruction.block);
  }
  return false;
}

constexpr const char* plain_sum = "add.f32 %sum, %product, %c;";

TEST(FusedProducts, AProductFollowsItsSumAcrossACheck) {
  EXPECT_TRUE(is_beside_its_sum(module_with("mul.f32", plain_sum)));
  EXPECT_TRUE(is_beside_its_sum(module_with("div.approx.f32", plain_sum)));
  const std::string negated = module_with("mul.f32", "neg.f32 %negated, %product; add.f32 %sum, %c, %negated;");
  EXPECT_TRUE(is_beside_its_sum(negated));

  Host host(negated, "sums");
  const auto data = host.upload<float>({2, std::bit_cast<float>(2U), 10});
  host.run(shape(1, 1), {data});
  EXPECT_EQ(std::bit_cast<float>(host.download(data, 1)[0]), 4);
}

TEST(FusedProducts, AProductThatIsRoundedStaysWhereItIs) {
  EXPECT_FALSE(is_beside_its_sum(module_with("mul.rn.f32", plain_sum)));
  EXPECT_FALSE(is_beside_its_sum(module_with("mul.f32", text("{} st.global.f32 [%data+8], %product;", plain_sum))));
  EXPECT_FALSE(
      is_beside_its_sum(module_with("mul.f32", text("@%never bra $on; st.global.f32 [%at], %c; $on: {}", plain_sum))));
}

}  // namespace
}  // namespace cuvet::ptx::instrument
