// Arithmetic on f16 and bf16, alone or in pairs. It is done in a wider format and rounded once.
#include "ptx/execute/instructions/floating.hpp"

namespace cuvet::ptx::execute {
namespace {

// a * b + c for halves, with its last bit set if it is inexact, so that rounding it again rounds only once.
// The product is exact, and `error` is what the sum loses.
float fma_rounded_to_odd(float a, float b, float c) {
  const double product = double{a} * b, sum = product + c;
  const double part = sum - product, error = (product - (sum - part)) + (c - part);
  const auto rounded = static_cast<float>(sum);
  const double lost = (sum - rounded) + error;
  // It is 0 or NaN if there is nothing to mend. The scale keeps it from underflowing.
  const auto outwards = static_cast<float>(lost * std::copysign(0x1p200, sum));
  const u32 is_inexact = std::abs(outwards) > 0 ? 1 : 0, overshot = outwards < 0 ? 1 : 0;
  return from_word<float>((to_word(rounded) - overshot) | is_inexact);
}

template <class Widen, class Narrow>
Code half_fma(Widen /*widen*/, Narrow /*narrow*/) {
  return on<3, u32>([](u32 a, u32 b, u32 c) {
    const auto one = [=](unsigned shift) {
      const auto element = [=](u32 pair) { return from_word<float>(Widen()(pair >> shift)); };
      return Narrow()(to_word(fma_rounded_to_odd(element(a), element(b), element(c)))) << shift;
    };
    return one(0) | one(16);
  });
}

// add, sub, mul and fma with no modifier that changes their results are all one vectorised fma.
bool emit_as_fma(Decoder& d) {
  const Opcode opcode = d.opcode();
  if (opcode != Opcode::add && opcode != Opcode::sub && opcode != Opcode::mul && opcode != Opcode::fma) return false;
  if (d.instruction().modifiers.size() != (d.take(Modifier::rn) ? 1 : 0)) return false;
  const bool is_f16 = d.type() == Type::f16 || d.type() == Type::f16x2;
  const auto pair = [&](double value) {
    return d.constant(narrow(value, is_f16 ? f16_format : bf16_format) * 0x10001, Type::b32);
  };
  std::vector<Ref> in = d.sources(1, opcode == Opcode::fma ? 3 : 2, d.type());
  if (opcode == Opcode::mul) in.push_back(pair(-0.0));
  if (in.size() == 2) in = {in[1], pair(opcode == Opcode::add ? 1 : -1), in[0]};
  d.emit(is_f16 ? half_fma(f32_from_f16, f16_from_f32) : half_fma(f32_from_bf16, bf16_from_f32),
         {d.result(0, d.type())}, in);
  return true;
}

template <class F>
void emit_on_halves(Decoder& d, unsigned arity, F function) {
  const Type type = d.type();
  const Format format = type == Type::f16 || type == Type::f16x2 ? f16_format : bf16_format;
  const unsigned count = traits(type).packed;
  d.take(Modifier::rn);
  const bool flush = d.take(Modifier::ftz), saturated = d.take(Modifier::sat), relu = d.take(Modifier::relu);
  d.emit_per_lane(d.result(0, type), d.sources(1, arity, type), [=](u64 a, u64 b, u64 c) {
    u64 results = 0;
    for (unsigned shift = 0; shift < 16 * count; shift += 16) {
      const auto element = [&](u64 bits) { return widen(flush ? format.flush(bits >> shift) : bits >> shift, format); };
      double value = function(element(a), arity > 1 ? element(b) : 0, arity > 2 ? element(c) : 0);
      if (saturated) value = saturate(value);
      if (relu && value <= 0) value = 0;
      const u64 bits = narrow(value, format);
      // A GPU flushes what would be below the least normal value if it kept its full precision.
      const bool is_tiny = flush && (narrow(2 * value, format) & format.infinity()) >> format.fraction_bits < 2;
      results |= (is_tiny ? bits & format.sign() : bits) << shift;
    }
    return results;
  });
}

}  // namespace

bool decode_half(Decoder& d) {
  const Type type = d.type();
  if (type != Type::f16 && type != Type::f16x2 && type != Type::bf16 && type != Type::bf16x2) return false;
  if (d.instruction().types.size() != 1) return false;
  if (emit_as_fma(d)) return true;
  switch (d.opcode()) {
    case Opcode::add: emit_on_halves(d, 2, [](double a, double b, double) { return a + b; }); break;
    case Opcode::sub: emit_on_halves(d, 2, [](double a, double b, double) { return a - b; }); break;
    case Opcode::mul: emit_on_halves(d, 2, [](double a, double b, double) { return a * b; }); break;
    case Opcode::fma:
      emit_on_halves(d, 3, [](double a, double b, double c) {
        return fma_rounded_to_odd(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c));
      });
      break;
    case Opcode::neg: emit_on_halves(d, 1, [](double a, double, double) { return -a; }); break;
    case Opcode::abs: emit_on_halves(d, 1, [](double a, double, double) { return std::abs(a); }); break;
    case Opcode::min:
    case Opcode::max:
      emit_on_halves(d, 2, [extremum = Extremum(d)](double a, double b, double) { return extremum(a, b); });
      break;
    case Opcode::tanh:
      d.take(Modifier::approx);
      emit_on_halves(d, 1, [](double a, double, double) { return std::tanh(a); });
      break;
    case Opcode::ex2:
      d.take(Modifier::approx);
      emit_on_halves(d, 1, [](double a, double, double) { return std::exp2(a); });
      break;
    default: return false;
  }
  return true;
}

}  // namespace cuvet::ptx::execute
