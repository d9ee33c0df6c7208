// Arithmetic on f32 and f64. The host's is IEEE 754's too. An approximate instruction gives the host's nearest result,
// which is within PTX's bounds but not always a GPU's bits.
#include "ptx/execute/instructions/floating.hpp"

#include <xmmintrin.h>

namespace cuvet::ptx::execute {
namespace {

struct Formula {
  unsigned arity = 0;
  Code code;
};

template <unsigned Arity, class F>
Formula rounded_formula(Type type, F /*function*/) {
  const auto function = [](auto... values) { return canonical(F()(values...)); };
  return {Arity, by_floating(type, [&]<class T>(T) { return on<Arity, T>(function); })};
}

// The host's library takes one value at a time, so only the active lanes are worth computing.
template <float (*Function)(float)>
void apply_to_active(Warp& warp, const Op& op, Lanes lanes) {
  const Input<float> input(warp, op.in[0]);
  for (const unsigned lane : Each{lanes}) warp.row<u32>(op.out[0])[lane] = to_word(canonical(Function(input[lane])));
}

template <float (*Function)(float)>
Formula approximation(Decoder& d, Type type) {
  d.require(d.take(Modifier::approx) && type == Type::f32);
  return {1, {apply_to_active<Function>, apply_to_active<Function>}};
}

// rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64 read and give only the upper 32 bits.
template <class F>
Formula coarse_formula(F /*function*/) {
  return {1, lanewise<u64, u64>([](u64 bits) {
            constexpr u64 upper = ~low_bits(32);
            const double value = F()(std::bit_cast<double>(f64_format.flush(bits & upper)));
            return (value != value ? f64_format.nan() : f64_format.flush(std::bit_cast<u64>(value))) & upper;
          })};
}

// Where 1/b is subnormal, div.approx takes it for zero.
Formula approximate_quotient() {
  return {2, on<2, float>([](float a, float b) { return canonical(std::abs(b) > 0x1p126F ? a * (0 / b) : a / b); })};
}

Formula formula_for(Decoder& d, Type type, bool flush) {
  const auto reciprocal = [](auto a) { return 1 / a; };
  const auto reciprocal_root = [](auto a) { return static_cast<decltype(a)>(1 / std::sqrt(double{a})); };
  const bool is_coarse = flush && type == Type::f64;
  switch (d.opcode()) {
    case Opcode::add: return rounded_formula<2>(type, std::plus());
    case Opcode::sub: return rounded_formula<2>(type, std::minus());
    case Opcode::mul: return rounded_formula<2>(type, std::multiplies());
    case Opcode::mad:
    case Opcode::fma: return rounded_formula<3>(type, [](auto a, auto b, auto c) { return std::fma(a, b, c); });
    case Opcode::div:
      if (type == Type::f32 && d.take(Modifier::approx)) return approximate_quotient();
      d.take(Modifier::full);
      return rounded_formula<2>(type, std::divides());
    case Opcode::sqrt: d.take(Modifier::approx); return rounded_formula<1>(type, [](auto a) { return std::sqrt(a); });
    case Opcode::rcp:
      d.take(Modifier::approx);
      return is_coarse ? coarse_formula(reciprocal) : rounded_formula<1>(type, reciprocal);
    case Opcode::rsqrt:
      d.take(Modifier::approx);
      return is_coarse ? coarse_formula(reciprocal_root) : rounded_formula<1>(type, reciprocal_root);
    case Opcode::sin: return approximation<sinf>(d, type);
    case Opcode::cos: return approximation<cosf>(d, type);
    case Opcode::ex2: return approximation<exp2f>(d, type);
    case Opcode::lg2: return approximation<log2f>(d, type);
    case Opcode::tanh: return approximation<tanhf>(d, type);
    case Opcode::abs: return rounded_formula<1>(type, [](auto a) { return std::abs(a); });
    case Opcode::neg: return rounded_formula<1>(type, std::negate());
    case Opcode::min: return rounded_formula<2>(type, [](auto a, auto b) { return minimum(a, b); });
    case Opcode::max: return rounded_formula<2>(type, [](auto a, auto b) { return maximum(a, b); });
    case Opcode::copysign:
      return {2, by_floating(type, []<class T>(T) { return on<2, T>([](T a, T b) { return std::copysign(b, a); }); })};
    default: return {};
  }
}

// Rounding to a subnormal's precision can bring a product or quotient up to the least normal value. A GPU flushes such
// a result all the same, and so does the host's own flush to zero.
unsigned host_mode(Opcode opcode, Rounding rounding, bool flush) {
  const bool scales = opcode == Opcode::mul || opcode == Opcode::mad || opcode == Opcode::fma || opcode == Opcode::div;
  const unsigned direction = rounding == Rounding::zero   ? _MM_ROUND_TOWARD_ZERO
                             : rounding == Rounding::down ? _MM_ROUND_DOWN
                             : rounding == Rounding::up   ? _MM_ROUND_UP
                                                          : _MM_ROUND_NEAREST;
  return flush && scales ? direction | _MM_FLUSH_ZERO_ON : direction;
}

void emit_in_mode(Decoder& d, Code code, unsigned mode, Ref out, std::vector<Ref> in) {
  if (mode == _MM_ROUND_NEAREST) {
    d.emit(code, {out}, std::move(in));
    return;
  }
  d.emit(
      [mode, run = d.choose(code)](Warp& warp, const Op& op, Lanes lanes) {
        const unsigned nearest = _mm_getcsr();
        _mm_setcsr(nearest | mode);
        run(warp, op, lanes);
        _mm_setcsr(nearest);
      },
      {out}, std::move(in));
}

// min and max with modifiers, or with three operands.
void decode_extremum(Decoder& d, bool flush) {
  const Extremum extremum(d);
  std::vector<Ref> in = d.sources(1, d.operand_count() == 4 ? 3 : 2, Type::f32);
  for (Ref& value : in) value = flush ? flushed(d, value) : value;
  d.emit_per_lane(d.result(0, Type::f32), in, [extremum, has_third = in.size() == 3](u64 a, u64 b, u64 c) {
    const double first = extremum(widen(a, f32_format), widen(b, f32_format));
    return narrow(has_third ? extremum(first, widen(c, f32_format)) : first, f32_format);
  });
}

void decode_testp(Decoder& d) {
  const Modifier test = d.require_one_of({Modifier::finite, Modifier::infinite, Modifier::number, Modifier::notanumber,
                                          Modifier::normal, Modifier::subnormal});
  const Format format = d.type() == Type::f64 ? f64_format : f32_format;
  d.emit_per_lane(d.result(0, Type::pred), {d.source(1, d.type())}, [=](u64 bits) {
    const u64 magnitude = bits & (format.sign() - 1);
    const bool is_subnormal = format.flush(magnitude) != magnitude;
    switch (test) {
      case Modifier::finite: return magnitude < format.infinity();
      case Modifier::infinite: return magnitude == format.infinity();
      case Modifier::number: return magnitude <= format.infinity();
      case Modifier::notanumber: return magnitude > format.infinity();
      case Modifier::normal: return magnitude < format.infinity() && !is_subnormal;  // PTX counts zero as normal
      default: return is_subnormal;
    }
  });
}

}  // namespace

Extremum::Extremum(Decoder& d)
    : is_max(d.opcode() == Opcode::max),
      keeps_nan(d.take(Modifier::nan)),
      xors_signs(d.take(Modifier::xorsign)),
      of_magnitudes(d.take(Modifier::abs)) {}

double Extremum::operator()(double a, double b) const {
  if (keeps_nan && (std::isnan(a) || std::isnan(b))) return a + b;
  const bool negative = xors_signs && std::signbit(a) != std::signbit(b);
  if (of_magnitudes) {
    a = std::abs(a);
    b = std::abs(b);
  }
  const double chosen = is_max ? maximum(a, b) : minimum(a, b);
  return negative ? -chosen : chosen;
}

std::optional<Rounding> take_rounding(Decoder& d) {
  if (d.take(Modifier::rn)) return Rounding::nearest;
  if (d.take(Modifier::rz)) return Rounding::zero;
  if (d.take(Modifier::rm)) return Rounding::down;
  if (d.take(Modifier::rp)) return Rounding::up;
  return std::nullopt;
}

std::optional<Rounding> take_integer_rounding(Decoder& d) {
  if (d.take(Modifier::rni)) return Rounding::nearest;
  if (d.take(Modifier::rzi)) return Rounding::zero;
  if (d.take(Modifier::rmi)) return Rounding::down;
  if (d.take(Modifier::rpi)) return Rounding::up;
  return std::nullopt;
}

namespace {
constexpr Code flush_code = on<1, u32>([](u32 bits) { return (bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits; });
}

Ref flushed(Decoder& d, Ref value) { return d.compute(flush_code, Type::f32, {value}); }

void finish(Decoder& d, Ref out, bool flush, bool saturated, const std::function<void(Ref)>& emit) {
  const Type type = out.width == Width::wide ? Type::f64 : Type::f32;
  flush &= type == Type::f32;
  if (!flush && !saturated) return emit(out);
  Ref value = d.temporary(type);
  emit(value);
  if (flush) value = d.emit(flush_code, {saturated ? d.temporary(type) : out}, {value}).out[0];
  if (!saturated) return;
  d.emit(by_floating(type, []<class T>(T) { return on<1, T>([](T a) { return saturate(a); }); }), {out}, {value});
}

bool decode_floating(Decoder& d) {
  const bool is_pair = d.type() == Type::f32x2;
  const Type type = is_pair ? Type::f32 : d.type();
  if ((type != Type::f32 && type != Type::f64) || d.instruction().types.size() != 1) return false;
  const bool says_flush = d.instruction().has(Modifier::ftz), flush = says_flush && type == Type::f32;
  if (d.opcode() == Opcode::testp && !is_pair) {
    decode_testp(d);
    return true;
  }
  const Formula formula = formula_for(d, type, says_flush);
  if (formula.arity == 0) return false;
  d.take(Modifier::ftz);
  const bool is_plain = d.operand_count() == 3 && d.instruction().modifiers.size() == (flush ? 1 : 0);
  if ((d.opcode() == Opcode::min || d.opcode() == Opcode::max) && d.type() == Type::f32 && !is_plain) {
    decode_extremum(d, flush);
    return true;
  }

  const unsigned mode = host_mode(d.opcode(), take_rounding(d).value_or(Rounding::nearest), flush);
  const bool saturated = d.take(Modifier::sat);
  const auto apply = [&](Ref out, std::vector<Ref> in) {
    for (Ref& value : in) value = flush ? flushed(d, value) : value;
    finish(d, out, flush, saturated, [&](Ref to) { emit_in_mode(d, formula.code, mode, to, in); });
    return out;
  };
  const std::vector<Ref> in = d.sources(1, formula.arity, d.type());
  if (!is_pair) {
    apply(d.result(0, type), in);
    return true;
  }
  std::vector<Ref> results;
  for (const unsigned element : {0U, 1U}) {
    std::vector<Ref> parts;
    parts.reserve(in.size());
    for (const Ref pair : in) parts.push_back(emit_unpack(d, d.temporary(type), pair, element));
    results.push_back(apply(d.temporary(type), parts));
  }
  emit_pack(d, d.result(0, d.type()), results);
  return true;
}

}  // namespace cuvet::ptx::execute
