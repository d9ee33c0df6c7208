// A check that is lifted out of a loop records what the same check records inside it.
#include <numeric>

#include "tests/instrument/choices.hpp"
#include "tests/instrument/host.hpp"

namespace cuvet::ptx::instrument {
namespace {

constexpr std::int64_t looped_ints = 64;

// A loop of a few turns whose counter drives one load, which may leave its array at either end, or be misaligned.
class LoopGenerator {
 public:
  LoopGenerator() {
    const std::int64_t step = one_of<std::int64_t>({1, 2, 3, 8, -1, -2, -5}), turns = any_between(1, 12);
    // Counters start near the places where they wrap, too.
    const std::int64_t first = one_of<std::int64_t>({0, 0, 0, 100, 1LL << 31, 1LL << 32}) + any_between(-20, 20);
    const std::string comparison = comparison_for(step, turns, first);
    setup_ = text("mov.b{0} %i, {1}; mov.b{0} %step, {2}; mov.b{0} %limit, {3};\n", bits_, first, step, limit_);
    const std::string advance = text("add.s{} %i, %i, {};\n", bits_, flip() ? "%step" : text("{}", step));
    const std::string load =
        address_from(first, step) + text("{}ld.{}.u32 %x, [%at]; add.u32 %sum, %sum, %x;\n",
                                         may_run_on_ ? "" : one_of<std::string>({"", "@%yes ", "@!%yes "}), space_);
    turn_ = flip() ? load + advance : advance + load;
    turn_ += comparison;
  }

  // A branch in the middle of a loop keeps its checks inside it.
  [[nodiscard]] std::string module(bool can_be_lifted) const {
    return text(R"(.version 8.0
.target sm_90
.address_size 64
.visible .entry looped(.param .u64 out, .param .u64 in, .param .u64 table) {{
  .reg .b{} %i, %step, %limit; .reg .b{} %base, %at, %scaled; .reg .b64 %t; .reg .b32 %sum, %x; .reg .pred %go, %yes;
  .shared .align 4 .b8 before[512], tile[256], behind[512];
  st.shared.u32 [before], 0; st.shared.u32 [behind], 0;
  mov.u32 %sum, 0; mov.u32 %x, %tid.x; setp.eq.u32 %yes, %x, 0;
{}{}$turn:
{}{}{}$done:
  ld.param.u64 %t, [out]; st.global.u32 [%t], %sum;
  ret;
}})",
                bits_, space_ == "shared" ? 32 : 64, setup_, base_, turn_, can_be_lifted ? "" : "bra $rest;\n$rest:\n",
                ending_);
  }

  [[nodiscard]] bool reads_global() const { return space_ == "global"; }

 private:
  std::string comparison_for(std::int64_t step, std::int64_t turns, std::int64_t first) {
    // Each with its mirror image, its negation, and the mirror image of that.
    using Forms = std::array<const char*, 4>;
    const Forms forms = any_between(0, 2) == 0 ? Forms{"ne", "ne", "eq", "eq"}
                        : step > 0 ? (flip() ? Forms{"lt", "gt", "ge", "le"} : Forms{"le", "ge", "gt", "lt"})
                                   : (flip() ? Forms{"gt", "lt", "le", "ge"} : Forms{"ge", "le", "lt", "gt"});
    limit_ = first + step * turns + (forms[0] == std::string_view("ne") ? 0 : any_between(-1, 1));
    const auto form = static_cast<std::size_t>(any_between(0, 3));
    const bool goes_on_if = form < 2;
    ending_ = flip() ? text("@{}%go bra $turn;\n", goes_on_if ? "" : "!")
                     : text("@{}%go bra $done;\nbra.uni $turn;\n", goes_on_if ? "!" : "");
    // A counter that wraps past its limit runs on until its load faults, so such a load has no guard.
    may_run_on_ = first < 70 || first > 1000;
    return text("setp.{}.{}{} %go, {};\n", forms.at(form), sign_, bits_, form % 2 == 0 ? "%i, %limit" : "%limit, %i");
  }

  // The base is biased, so that the first load is near the array whatever the counter starts at.
  std::string address_from(std::int64_t first, std::int64_t step) {
    const std::int64_t scale = one_of<std::int64_t>({4, 4, 4, 4, 8, -4, 2});
    const std::int64_t start = 4 * any_between(-1, looped_ints);
    if (space_ == "shared") {
      base_ =
          text("mov.u32 %base, tile; add.s32 %base, %base, {};\n", static_cast<std::int32_t>(start - first * scale));
      return text("cvt.u32.u{} %scaled, %i; mad.lo.s32 %at, %scaled, {}, %base;\n", bits_, scale);
    }
    base_ = flip() ? "ld.param.u64 %base, [in];\n" : "ld.param.u64 %t, [table]; ld.global.u64 %base, [%t];\n";
    if (any_between(0, 2) == 0) {
      base_ += text("add.s64 %base, %base, {};\n", start);
      return text("mov.b64 %at, %base; add.s64 %base, %base, {};\n", step * scale);
    }
    const std::int64_t wide = bits_ == 64    ? first
                              : sign_ == 's' ? static_cast<std::int32_t>(first)
                                             : std::int64_t{static_cast<std::uint32_t>(first)};
    const bool is_one_product = bits_ == 32 && scale > 0 && flip();
    base_ += text("add.s64 %base, %base, {};\n", start - wide * scale);
    return (is_one_product ? text("mul.wide.{}32 %scaled, %i, {};", sign_, scale)
                           : text("cvt.{0}64.{0}{1} %t, %i; mul.lo.s64 %scaled, %t, {2};", sign_, bits_, scale)) +
           " add.s64 %at, %base, %scaled;\n";
  }

  const int bits_ = flip() ? 32 : 64;
  const char sign_ = flip() ? 's' : 'u';
  const std::string space_ = any_between(0, 2) == 0 ? "shared" : "global";
  std::int64_t limit_ = 0;
  bool may_run_on_ = false;
  std::string setup_, base_, turn_, ending_;
};

struct LoopRun {
  std::vector<std::int64_t> offsets;  // of the records
  execute::Status status;
  int sum;
  bool checks_in_loop;
};

LoopRun run_loop(const std::string& source) {
  Host host(source, "looped");
  std::vector<int> values(looped_ints);
  std::iota(values.begin(), values.end(), 1);
  const auto out = host.ints(1), in = host.upload(values);
  LoopRun run{};
  for (const Recorded& recorded : host.run(shape(1, 1), {out, in, host.upload<std::uint64_t>({in})}))
    run.offsets.push_back(recorded.offset());
  run.status = host.outcome.status;
  run.sum = host.download(out, 1)[0];

  // The loop begins at the label that its last branch names.
  const std::string& ptx = host.code.ptx;
  const std::size_t end = ptx.find(";\n$done:"), name = ptx.rfind(' ', end) + 1;
  const std::size_t begin = ptx.find(ptx.substr(name, end - name) + ":");
  run.checks_in_loop = contains(ptx.substr(begin, end - begin), "cuvet_examine");
  return run;
}

TEST(Loops, ALiftedCheckRecordsTheSameFirstAccess) {
  unsigned faulty = 0, correct = 0;
  EXPECT_TRUE(rc::check([&] {
    const LoopGenerator generator;
    RC_LOG() << generator.module(true);
    const LoopRun lifted = run_loop(generator.module(true)), kept = run_loop(generator.module(false));
    RC_ASSERT(kept.checks_in_loop && !lifted.checks_in_loop);
    RC_ASSERT(lifted.offsets == kept.offsets);
    RC_ASSERT(lifted.status == kept.status);
    RC_ASSERT(!generator.reads_global() || lifted.sum == kept.sum);
    ++(kept.offsets.empty() ? correct : faulty);
  }));
  EXPECT_GT(std::min(faulty, correct), 10);
}

}  // namespace
}  // namespace cuvet::ptx::instrument
