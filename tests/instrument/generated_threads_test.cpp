// On generated kernels with branches and loops, --thorough finds just what a model of their steps does.
#include "tests/instrument/choices.hpp"
#include "tests/instrument/host.hpp"

namespace cuvet::ptx::instrument {
namespace {

// Some PTX, and what it does to a model.
template <class Model>
struct Piece {
  std::string ptx;
  std::function<void(Model&)> apply;
};

// Nests the pieces that `leaf` gives in branches, which are taken or not, and in loops of two turns.
template <class Model>
Piece<Model> nested(const std::function<Piece<Model>()>& leaf, unsigned& labels, unsigned depth = 0) {
  std::string ptx;
  std::vector<std::function<void(Model&)>> steps;
  for (unsigned count = 1 + pick(depth == 0 ? 10 : 3); count-- > 0;) {
    const unsigned kind = depth < 2 ? pick(7) : 6, label = labels++;
    const Piece<Model> inner = kind < 3 ? nested(leaf, labels, depth + 1) : leaf();
    if (kind < 2) {
      ptx += text("@{}%yes bra $l{};\n{}$l{}:\n", kind == 0 ? "" : "!", label, inner.ptx, label);
    } else if (kind == 2) {
      ptx += text(
          "mov.u32 %turn{0}, 0;\n$l{1}:\n{2}add.u32 %turn{0}, %turn{0}, 1; setp.lt.u32 %go, %turn{0}, 2; @%go bra "
          "$l{1};\n",
          depth, label, inner.ptx);
    } else {
      ptx += inner.ptx;
    }
    steps.insert(steps.end(), kind <= 2 ? kind : 1, inner.apply);
  }
  return {ptx, [steps](Model& model) {
            for (const auto& step : steps) step(model);
          }};
}

std::string module_around(const std::string& body) {
  return text(R"(.version 8.0
.target sm_90
.address_size 64
.func (.param .b32 result) second(.param .b32 a, .param .b32 b) {{
  .reg .b32 %a, %b;
  ld.param.b32 %a, [a]; ld.param.b32 %b, [b]; st.param.b32 [result], %b; ret;
}}
.visible .entry generated(.param .u64 out, .param .u64 in) {{
  .reg .b64 %out, %in; .reg .b32 %v<4>, %t<400>, %turn<2>, %thread, %at; .reg .pred %yes, %go;
  .shared .align 4 .b8 tile0[256], tile1[256];
  ld.param.u64 %out, [out]; ld.param.u64 %in, [in]; setp.ne.u64 %yes, %out, 0; mov.u32 %thread, %tid.x;
{}  ret;
}})",
              body);
}

enum class Mark : std::uint8_t { clean, moved, computed };
using Marks = std::array<Mark, 5>;  // of four registers, and of a word of shared memory

Piece<Marks> taint_step(unsigned temporary) {
  const unsigned to = pick(4), a = pick(4), b = pick(4);
  const auto assigned = [&](const std::string& ptx, const std::function<Mark(const Marks&)>& mark) -> Piece<Marks> {
    const unsigned guard = pick(4);
    return {text("{}\n{}mov.b32 %v{}, %t{};\n", replace_all(ptx, "%t", text("%t{}", temporary)),
                 std::array{"@!%yes ", "@%yes ", "", ""}.at(guard), to, temporary),
            [=](Marks& marks) { marks.at(to) = guard == 0 ? marks.at(to) : mark(marks); }};
  };
  switch (pick(9)) {
    case 0: return assigned("ld.global.u32 %t, [%out];", [](const Marks&) { return Mark::clean; });
    case 1:
    case 2: return assigned("ld.global.u32 %t, [%in];", [](const Marks&) { return Mark::moved; });
    case 3:
      return assigned(text("selp.b32 %t, %v{}, %v{}, %yes;", a, b), [=](const Marks& marks) { return marks.at(a); });
    case 4: return assigned("ld.shared.u32 %t, [tile0];", [](const Marks& marks) { return marks.back(); });
    case 5: return {text("st.shared.u32 [tile0], %v{};\n", a), [=](Marks& marks) { marks.back() = marks.at(a); }};
    case 6:
      return assigned(text("{{ .param .b32 x, y, z; st.param.b32 [x], %v{}; st.param.b32 [y], %v{}; call (z), second, "
                           "(x, y); ld.param.b32 %t, [z]; }}",
                           a, b),
                      [=](const Marks& marks) { return marks.at(b); });
    default:
      return assigned(text("add.s32 %t, %v{}, %v{};", a, b), [=](const Marks& marks) {
        return std::max(marks.at(a), marks.at(b)) == Mark::clean ? Mark::clean : Mark::computed;
      });
  }
}

TEST(GeneratedThreads, AResultIsReportedIfItWasComputedFromUnwrittenBytes) {
  unsigned reported = 0, quiet = 0;
  EXPECT_TRUE(rc::check([&] {
    unsigned labels = 0;
    const Piece<Marks> body = nested<Marks>([&] { return taint_step(labels); }, labels);
    RC_LOG() << body.ptx;
    Marks marks = {Mark::clean, Mark::clean, Mark::clean, Mark::clean, Mark::moved};
    body.apply(marks);
    for (unsigned result = 0; result < 4; ++result) {
      Host host(module_around(body.ptx + text("st.global.u32 [%out], %v{};\n", result)), "generated", true);
      const bool is_reported = !host.run(shape(1, 1), {host.ints(1), host.unwritten_ints(1)}).empty();
      RC_ASSERT(is_reported == (marks.at(result) == Mark::computed));
      ++(is_reported ? reported : quiet);
    }
  }));
  EXPECT_GT(std::min(reported, quiet), 10);
}

// Each thread of two warps uses its own element of an array, or that of its counterpart in the other warp.
struct Conflicts {
  enum Use : unsigned { read = 1, write = 2, atomic = 4 };

  std::array<std::array<unsigned, 2>, 2> since_barrier = {};  // by array, and by whether it is the counterpart's
  bool has_race = false;
};

Piece<Conflicts> shared_step() {
  if (pick(5) < 2)
    return {one_of<std::string>({"bar.sync 0;\n", "barrier.sync 0;\n"}), [](Conflicts& c) { c.since_barrier = {}; }};
  const unsigned array = pick(2), side = pick(2), kind = pick(3), use = 1U << kind;
  return {
      text(
          "xor.b32 %at, %thread, {0}; mov.u32 %t{1}, tile{1}; mad.lo.u32 %t{2}, %at, 4, %t{1}; add.u32 %v0, %v0, 64;\n",
          32 * side, array, array + 2) +
          replace_all(
              std::array{"ld.shared.u32 %v1, [%p];\n", "st.shared.u32 [%p], %v0;\n", "red.shared.or.b32 [%p], 1;\n"}.at(
                  kind),
              "%p", text("%t{}", array + 2)),
      [=](Conflicts& c) {
        const unsigned others = c.since_barrier.at(array).at(1 - side);
        c.has_race |= (use == Conflicts::write ? others : others & ~use) != 0;
        c.since_barrier.at(array).at(side) |= use;
      }};
}

TEST(GeneratedThreads, ARaceIsReportedIfNoBarrierPartsTwoAccesses) {
  unsigned reported = 0, quiet = 0;
  EXPECT_TRUE(rc::check([&] {
    unsigned labels = 0;
    const Piece<Conflicts> body = nested<Conflicts>(shared_step, labels);
    RC_LOG() << body.ptx;
    Conflicts conflicts;
    body.apply(conflicts);
    Host host(module_around("mov.u32 %v0, %thread;\n" + body.ptx), "generated", true);
    const bool is_reported = !host.run(shape(1, 64), {host.ints(1), 0}).empty();
    RC_ASSERT(is_reported == conflicts.has_race);
    ++(is_reported ? reported : quiet);
  }));
  EXPECT_GT(std::min(reported, quiet), 10);
}

}  // namespace
}  // namespace cuvet::ptx::instrument
