#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>

#include "tests/execute/forms/forms.hpp"

namespace cuvet::forms {

using enum ptx::Type;

double real(Bits bits, Type type) {
  const auto half = static_cast<unsigned short>(bits);
  // The toolkit drops a NaN's sign.
  if (type == f16) return std::copysign(__half2float(__half(__half_raw{half})), half >= 0x8000 ? -1 : 1);
  if (type == bf16) return __bfloat162float(__nv_bfloat16(__nv_bfloat16_raw{half}));
  return type == f32 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
}

namespace {

struct Mode {
  const char* name;
  int host;
};
constexpr Mode modes[] = {{".rn", FE_TONEAREST}, {".rz", FE_TOWARDZERO}, {".rm", FE_DOWNWARD}, {".rp", FE_UPWARD}};

// The volatile values keep the compiler from moving the work out from between the two calls.
template <class T, class F, class X>
T in_mode(int mode, F function, X a, X b = 0, X c = 0) {
  const volatile X x = a, y = b, z = c;
  std::fesetround(mode);
  const volatile T result = static_cast<T>(function(X{x}, X{y}, X{z}));
  std::fesetround(FE_TONEAREST);
  return result;
}

// A float that rounds to a half as the exact result does.
template <class F, class X>
float rounded_to_odd(F function, X a, X b = 0, X c = 0) {
  const auto below = in_mode<float>(FE_DOWNWARD, function, a, b, c),
             above = in_mode<float>(FE_UPWARD, function, a, b, c);
  if (below == above) return in_mode<float>(FE_TONEAREST, function, a, b, c);
  return std::bit_cast<std::uint32_t>(below) % 2 != 0 ? below : above;
}

constexpr auto unchanged = [](auto a, auto, auto) { return a; };

Bits bits_from(long double value, Type type, int mode = FE_TONEAREST) {
  if (type == f64) return std::bit_cast<Bits>(in_mode<double>(mode, unchanged, value));
  if (std::isnan(value)) return ones(ptx::bits_of(type) - 1);
  if (type == f32) return std::bit_cast<std::uint32_t>(in_mode<float>(mode, unchanged, value));
  const float odd = rounded_to_odd(unchanged, value);
  if (type == f16) {
    return __half_raw(mode == FE_TONEAREST    ? __float2half_rn(odd)
                      : mode == FE_TOWARDZERO ? __float2half_rz(odd)
                      : mode == FE_DOWNWARD   ? __float2half_rd(odd)
                                              : __float2half_ru(odd))
        .x;
  }
  return __nv_bfloat16_raw(mode == FE_TONEAREST    ? __float2bfloat16_rn(odd)
                           : mode == FE_TOWARDZERO ? __float2bfloat16_rz(odd)
                           : mode == FE_DOWNWARD   ? __float2bfloat16_rd(odd)
                                                   : __float2bfloat16_ru(odd))
      .x;
}

// What .ftz, .sat and .relu do, if a form's text has them.
struct Finish {
  explicit Finish(const std::string& text)
      : ftz(text.find(".ftz") != std::string::npos),
        sat(text.find(".sat.") != std::string::npos),
        relu(text.find(".relu") != std::string::npos) {}

  [[nodiscard]] double in(Bits bits, Type type) const {
    const double value = real(bits, type);
    return ftz && std::abs(value) < (type == f16 ? 0x1p-14 : 0x1p-126) ? std::copysign(0, value) : value;
  }
  [[nodiscard]] Bits out(Bits bits, Type type) const {
    const double value = in(bits, type);
    if ((sat && !(value > 0)) || (relu && value <= 0)) return 0;
    return bits_from(sat ? std::min(value, 1.0) : value, type);
  }

  bool ftz, sat, relu;
};

Type element_of(Type type) { return type == f16x2 ? f16 : type == bf16x2 ? bf16 : type; }

class FloatingTable {
 public:
  std::vector<Form> forms;

  Form& add(std::string text, std::vector<Type> types, std::function<Bits(Inputs)> reference) {
    Form& form = forms.emplace_back(Form{std::move(text), std::move(types), std::move(reference)});
    form.any_nan = form.types[0] == f64;
    return form;
  }
  // `function` takes three floats or three doubles.
  template <class F>
  Form& arithmetic(const std::string& name, Type type, std::size_t arity, F function, int mode = FE_TONEAREST) {
    const Type one = element_of(type);
    return add(name + dotted(type), std::vector(arity + 1, type), [=, finish = Finish(name + ".")](Inputs in) {
      Bits results = 0;
      for (unsigned at = 0; at < ptx::bits_of(type); at += ptx::bits_of(one)) {
        const double a = finish.in(in.a >> at, one), b = finish.in(in.b >> at, one), c = finish.in(in.c >> at, one);
        const auto x = static_cast<float>(a), y = static_cast<float>(b), z = static_cast<float>(c);
        const double value = one == f64   ? in_mode<double>(mode, function, a, b, c)
                             : one == f32 ? in_mode<float>(mode, function, x, y, z)
                                          : rounded_to_odd(function, x, y, z);
        // The manual is silent here. A GPU flushes a result that only a subnormal's coarser rounding makes normal.
        const auto doubled = [function](long double p, long double q, long double r) { return 2 * function(p, q, r); };
        const double least = one == f16 ? 0x1p-14 : 0x1p-126;
        const bool is_tiny =
            finish.ftz &&
            std::abs(real(bits_from(in_mode<long double>(mode, doubled, a, b, c), one, mode), one)) < 2 * least;
        results |= finish.out(bits_from(is_tiny ? std::copysign(0, value) : value, one), one) << at;
      }
      return results;
    });
  }

  void add_rounded(Type type, const Mode& mode, const std::string& finish);
  void add_unrounded(Type type, const std::string& ftz);
  void add_comparisons(Type type, const std::string& ftz);
  void add_approximations();
  void add_conversions(Type type, const Mode& mode);
  void add_packed_conversions();
};

constexpr auto fused = [](auto a, auto b, auto c) { return std::fma(a, b, c); };

void FloatingTable::add_rounded(Type type, const Mode& mode, const std::string& finish) {
  const std::string tail = mode.name + finish;
  arithmetic(
      "add" + tail, type, 2, [](auto a, auto b, auto) { return a + b; }, mode.host);
  arithmetic(
      "sub" + tail, type, 2, [](auto a, auto b, auto) { return a - b; }, mode.host);
  arithmetic(
      "mul" + tail, type, 2, [](auto a, auto b, auto) { return a * b; }, mode.host);
  arithmetic("fma" + tail, type, 3, fused, mode.host);
  if ((type != f32 && type != f64) || finish == ".sat") return;
  arithmetic(
      "div" + tail, type, 2, [](auto a, auto b, auto) { return a / b; }, mode.host);
  arithmetic(
      "rcp" + tail, type, 1, [](auto a, auto, auto) { return 1 / a; }, mode.host);
  arithmetic(
      "sqrt" + tail, type, 1, [](auto a, auto, auto) { return std::sqrt(a); }, mode.host);
}

// The manual's min: a number rather than a NaN, and -0 rather than +0.
constexpr auto lesser = [](auto a, auto b, auto) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
  return a < b || (a == b && std::signbit(a)) ? a : b;
};

void FloatingTable::add_unrounded(Type type, const std::string& ftz) {
  arithmetic("abs" + ftz, type, 1, [](auto a, auto, auto) { return std::abs(a); }).any_nan =
      ptx::traits(type).packed == 1;
  arithmetic("neg" + ftz, type, 1, [](auto a, auto, auto) { return -a; }).any_nan = ptx::traits(type).packed == 1;
  arithmetic("min" + ftz, type, 2, lesser);
  arithmetic("max" + ftz, type, 2, [](auto a, auto b, auto c) { return -lesser(-a, -b, c); });
  if (type == f64) return;
  arithmetic("min" + ftz + ".NaN", type, 2,
             [](auto a, auto b, auto c) { return std::isunordered(a, b) ? a + b : lesser(a, b, c); });
  arithmetic("max" + ftz + ".xorsign.abs", type, 2, [](auto a, auto b, auto c) {
    const auto magnitude = -lesser(-std::abs(a), -std::abs(b), c);
    return std::signbit(a) != std::signbit(b) ? -magnitude : magnitude;
  });
}

void FloatingTable::add_comparisons(Type type, const std::string& ftz) {
  // Whether each holds for less, equal, greater and unordered.
  const std::pair<const char*, const char*> tests[] = {
      {"eq", "0100"},  {"ne", "1010"},  {"lt", "1000"},  {"le", "1100"},  {"gt", "0010"},
      {"ge", "0110"},  {"equ", "0101"}, {"neu", "1011"}, {"ltu", "1001"}, {"leu", "1101"},
      {"gtu", "0011"}, {"geu", "0111"}, {"num", "1110"}, {"nan", "0001"}};
  const Type one = element_of(type);
  for (const auto& test : tests) {
    const auto holds = [=, finish = Finish(ftz)](Inputs in, unsigned at) {
      const double a = finish.in(in.a >> at, one), b = finish.in(in.b >> at, one);
      return Bits{test.second[a < b ? 0 : a == b ? 1 : a > b ? 2 : 3] == '1'};
    };
    const std::string name = test.first + ftz, t = dotted(type);
    if (one == type) {
      add(std::string("setp.").append(name).append(t), {pred, type, type}, [=](Inputs in) { return holds(in, 0); });
    } else if (name == "ltu") {
      add("{ .reg .pred p; setp.ltu" + t + " p|d, a, b; }", {pred, type, type},
          [=](Inputs in) { return holds(in, 16); });
      add("set.ltu.u32" + t, {b32, type, type},
          [=](Inputs in) { return (holds(in, 16) << 16 | holds(in, 0)) * 0xffff; });
      add(std::string("set.ltu").append(t).append(t), {b32, type, type},
          [=](Inputs in) { return (holds(in, 16) << 16 | holds(in, 0)) * bits_from(1, one); });
    }
  }
}

void FloatingTable::add_approximations() {
  const auto approximate = [&](const std::string& name, Type type, double relative, double absolute,
                               double (*function)(double)) -> Form& {
    Form& form = arithmetic(name, type, 1, [=](auto a, auto, auto) { return function(static_cast<double>(a)); });
    form.relative_error = relative;
    form.absolute_error = absolute;
    return form;
  };
  for (const std::string tail : {".approx", ".approx.ftz"}) {
    approximate("rcp" + tail, f32, 0x1p-22, 0x1p-125, [](double a) { return 1 / a; });
    approximate("sqrt" + tail, f32, 0x1p-22, 0, std::sqrt);
    approximate("rsqrt" + tail, f32, 0x1p-21, 0, [](double a) { return 1 / std::sqrt(a); });
    approximate("sin" + tail, f32, 0, 0x1p-20, std::sin).domain = 6.28;
    approximate("cos" + tail, f32, 0, 0x1p-20, std::cos).domain = 6.28;
    approximate("lg2" + tail, f32, 0x1p-21, 0x1p-21, std::log2);
    approximate("ex2" + tail, f32, 0x1p-21, 0x1p-125, std::exp2);
  }
  approximate("tanh.approx", f32, 0x1p-10, 0, std::tanh);
  approximate("tanh.approx", f16, 0, 0x1p-9, std::tanh);
  approximate("ex2.approx", f16, 0x1p-9, 0x1p-23, std::exp2);
  approximate("rsqrt.approx", f64, 0x1p-50, 0, [](double a) { return 1 / std::sqrt(a); });
  Form& full = arithmetic("div.full", f32, 2, [](auto a, auto b, auto) { return a / b; });
  full.relative_error = 0x1p-21;
  full.absolute_error = 0x1p-147;
}

void FloatingTable::add_conversions(Type type, const Mode& mode) {
  const std::string t = dotted(type), rounded = std::string("cvt") + mode.name;
  const auto whole = [=](Bits bits) {
    return in_mode<double>(
        mode.host, [](double a, double, double) { return std::nearbyint(a); }, real(bits, type));
  };
  add(rounded + "i" + t + t, {type, type}, [=](Inputs in) { return bits_from(whole(in.a), type); });
  for (const Type integer : {u8, s8, u16, s16, u32, s32, u64, s64}) {
    const unsigned size = ptx::bits_of(integer);
    if (type == bf16 && size == 8) continue;
    add(rounded + t + dotted(integer), {type, integer},
        [=](Inputs in) { return bits_from(static_cast<long double>(number(in.a, integer)), type, mode.host); });
    add(std::string(rounded).append("i").append(dotted(integer)).append(t), {integer, type}, [=](Inputs in) {
      const double value = whole(in.a);
      if (std::isnan(value)) return type == f64 || size == 64 ? Bits{1} << (size - 1) : 0;
      return static_cast<Bits>(clamped(static_cast<Exact>(std::clamp(value, -1e30, 1e30)), size, has_sign(integer)));
    });
  }
  for (const Type wider : {f32, f64}) {
    if (ptx::bits_of(wider) <= ptx::bits_of(type)) continue;
    add(rounded + t + dotted(wider), {type, wider}, [=](Inputs in) {
      return bits_from(real(in.a, wider), type, mode.host);
    }).any_nan = wider == f64;
    if (mode.host != FE_TONEAREST) continue;
    add("cvt" + dotted(wider) + t, {wider, type}, [=](Inputs in) {
      return bits_from(real(in.a, type), wider);
    }).any_nan = true;
  }
}

void FloatingTable::add_packed_conversions() {
  for (const Type pair : {f16x2, bf16x2}) {
    for (const std::string name : {"cvt.rn", "cvt.rn.relu"}) {
      add(name + dotted(pair) + ".f32", {pair, f32, f32}, [one = element_of(pair), finish = Finish(name)](Inputs in) {
        return finish.out(bits_from(real(in.a, f32), one), one) << 16 |
               finish.out(bits_from(real(in.b, f32), one), one);
      });
    }
  }
  for (const Type pair : {e4m3x2, e5m2x2}) {
    const __nv_fp8_interpretation_t kind = pair == e4m3x2 ? __NV_E4M3 : __NV_E5M2;
    const auto eighth = [=](double value) -> Bits {
      return std::isnan(value) ? 0x7f : __nv_cvt_double_to_fp8(value, __NV_SATFINITE, kind);
    };
    add("cvt.rn.satfinite" + dotted(pair) + ".f32", {pair, f32, f32},
        [=](Inputs in) { return eighth(real(in.a, f32)) << 8 | eighth(real(in.b, f32)); });
    add("cvt.rn.satfinite" + dotted(pair) + ".f16x2", {pair, f16x2},
        [=](Inputs in) { return eighth(real(in.a >> 16, f16)) << 8 | eighth(real(in.a, f16)); });
    add("cvt.rn.f16x2" + dotted(pair), {f16x2, pair}, [=](Inputs in) {
      const __half2_raw halves = __nv_cvt_fp8x2_to_halfraw2(static_cast<__nv_fp8x2_storage_t>(in.a), kind);
      return Bits{halves.y} << 16 | halves.x;
    });
  }
  add("cvt.rna.tf32.f32", {f32, f32},
      [](Inputs in) { return (in.a + (std::isfinite(real(in.a, f32)) ? 0x1000 : 0)) & ~ones(13); });
  for (const std::string name : {"cvt.sat.f32.f32", "cvt.ftz.f32.f32"}) {
    add(name, {f32, f32}, [finish = Finish(name)](Inputs in) { return finish.out(in.a, f32); }).any_nan = true;
  }
  add("cvt.rpi.ftz.s32.f32", {s32, f32}, [](Inputs in) {
    const double value = std::ceil(Finish(".ftz").in(in.a, f32));
    return std::isnan(value)
               ? 0
               : static_cast<Bits>(static_cast<std::int64_t>(std::clamp<double>(value, INT32_MIN, INT32_MAX)));
  });
}

}  // namespace

std::vector<Form> floating_forms() {
  FloatingTable table;
  for (const Mode& mode : modes) {
    table.add_rounded(f64, mode, "");
    for (const char* finish : {"", ".ftz", ".sat"}) table.add_rounded(f32, mode, finish);
    for (const Type type : {f16, bf16, f32, f64}) table.add_conversions(type, mode);
  }
  for (const Type type : {f16, f16x2, bf16, bf16x2, f32, f64}) {
    table.add_unrounded(type, "");
    table.add_comparisons(type, "");
    if (type == f32 || type == f16) {
      table.add_unrounded(type, ".ftz");
      table.add_comparisons(type, ".ftz");
    }
    if (type == f32 || type == f64) continue;
    table.add_rounded(type, modes[0], "");
    table.arithmetic("fma.rn.relu", type, 3, fused);
    if (element_of(type) != f16) continue;
    for (const char* finish : {".ftz", ".sat"}) table.add_rounded(type, modes[0], finish);
  }
  for (const Type type : {f32, f64}) {
    table.arithmetic("copysign", type, 2, [](auto a, auto b, auto) { return std::copysign(b, a); }).any_nan = true;
    // Whether each holds for zero, subnormal, normal, infinite and NaN.
    const std::pair<std::string, const char*> tests[] = {{"finite", "11100"}, {"infinite", "00010"},
                                                         {"number", "11110"}, {"notanumber", "00001"},
                                                         {"normal", "10100"}, {"subnormal", "01000"}};
    for (const auto& test : tests) {
      table.add("testp." + test.first + dotted(type), {pred, type}, [=](Inputs in) {
        const double size = std::abs(real(in.a, type)), least = type == f32 ? 0x1p-126 : 0x1p-1022;
        return test.second[size == 0             ? 0
                           : size < least        ? 1
                           : std::isfinite(size) ? 2
                           : std::isinf(size)    ? 3
                                                 : 4] == '1';
      });
    }
  }
  table.add_approximations();
  table.add_packed_conversions();
  return table.forms;
}

}  // namespace cuvet::forms
