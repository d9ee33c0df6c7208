#include "tests/execute/forms/forms.hpp"

#include <cmath>
#include <random>
#include <sstream>

namespace cuvet::forms {
namespace {

struct Layout {
  unsigned bits, fraction;  // of one element; `fraction` is 0 for an integer
};

Layout layout_of(Type type) {
  switch (type) {
    case Type::f64: return {64, 52};
    case Type::f32: return {32, 23};
    case Type::f16:
    case Type::f16x2: return {16, 10};
    case Type::bf16:
    case Type::bf16x2: return {16, 7};
    default: return {ptx::bits_of(type) / ptx::traits(type).packed, 0};
  }
}

std::vector<Bits> edges_of(Layout layout) {
  const Bits top = Bits{1} << (layout.bits - 1);
  if (layout.fraction == 0) {
    return {0,  1,  2,   3,   7,          8,       15,  16,      31,       32,      33,
            63, 64, 255, 256, 0x807f80ff, top - 1, top, top + 1, ~Bits{1}, ~Bits{0}};
  }
  const Bits unit = Bits{1} << layout.fraction, infinity = top - unit, one = top / 2 - unit;
  std::vector<Bits> edges = {infinity + 1, ~Bits{0}, one + 31 * unit, one + 1, one - 1, 2 * unit - 1};
  // Zero, subnormals, the least normal value, 0.5, 1, 1.5, 2.5, the largest value and infinity.
  for (const Bits magnitude : {Bits{0}, Bits{1}, unit - 1, unit, one - unit, one, one + unit / 2, one + unit + unit / 4,
                               infinity - 1, infinity}) {
    edges.insert(edges.end(), {magnitude, top | magnitude});
  }
  return edges;
}

// Uniform bits would seldom be small counts, values of like size, or ties.
Bits random_element(Layout layout, std::mt19937_64& random) {
  const Bits bits = random();
  const Bits kind = random() % 4;
  if (kind == 0) return bits;
  if (layout.fraction == 0) return kind == 1 ? bits % 40 : kind == 2 ? bits >> random() % 64 : ~(bits >> random() % 64);
  const Bits top = Bits{1} << (layout.bits - 1), spread = kind == 1 && layout.bits > 16 ? 70 : 6;
  const Bits exponent = (top >> (layout.fraction + 1)) - spread + random() % (2 * spread);
  const Bits fraction = bits & ones(layout.fraction) & ~ones(static_cast<unsigned>(random() % layout.fraction));
  return (bits & top) | exponent << layout.fraction | fraction;
}

std::string register_type(Type type) {
  return type == Type::pred ? ".pred" : ".b" + std::to_string(std::max(ptx::bits_of(type), 16U));
}

}  // namespace

std::string Form::statements() const {
  if (text.ends_with(';') || text.ends_with('}')) return text;
  return text + std::string(" d, a, b, c, e").substr(0, 3 * types.size() - 1) + ";";
}

std::vector<Inputs> Form::inputs() const {
  std::mt19937_64 random(1);
  std::vector<std::array<Bits, 4>> rows(inputs_per_form);
  std::size_t period = 1;
  for (std::size_t operand = 0; operand + 1 < types.size(); ++operand) {
    const Type type = types[operand + 1];
    const Layout layout = layout_of(type);
    const std::vector<Bits> edges = edges_of(layout);
    const std::size_t edge_rows = types.size() == 2 ? edges.size() : 676;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (unsigned shift = 0; shift < ptx::bits_of(type); shift += layout.bits) {
        const std::size_t edge = operand < 2 && shift == 0 ? row / period : random();
        const Bits element = row < edge_rows ? edges[edge % edges.size()] : random_element(layout, random);
        rows[row][operand] |= (element & ones(layout.bits)) << shift;
      }
    }
    period *= edges.size();
  }
  std::vector<Inputs> all;
  all.reserve(rows.size());
  for (const auto& row : rows) all.push_back({row[0], row[1], row[2], row[3]});
  return all;
}

std::string Form::kernel(const std::string& name) const {
  std::ostringstream out;
  out << ".visible .entry " << name << "(.param .u64 inputs, .param .u64 results) {\n"
      << ".reg .b64 from, to, word; .reg .b32 thread; mov.u32 thread, %tid.x;\n"
      << "ld.param.u64 from, [inputs]; mad.wide.u32 from, thread, 32, from;\n"
      << "ld.param.u64 to, [results]; mad.wide.u32 to, thread, 8, to;\n"
      << ".reg " << register_type(types[0]) << " d;\n";
  for (std::size_t at = 0; at + 1 < types.size(); ++at) {
    const char operand = "abce"[at];
    const std::string type = register_type(types[at + 1]);
    out << ".reg " << type << ' ' << operand << "; ";
    if (type == ".pred") {
      out << "ld.global.b64 word, [from+" << 8 * at << "]; setp.ne.b64 " << operand << ", word, 0;\n";
    } else {
      out << "ld.global" << type << ' ' << operand << ", [from+" << 8 * at << "];\n";
    }
  }
  out << statements() << '\n';
  if (types[0] == Type::pred) {
    out << "selp.b64 word, 1, 0, d; st.global.b64 [to], word;\n}\n";
  } else {
    out << "st.global.b" << ptx::bits_of(types[0]) << " [to], d;\n}\n";
  }
  return out.str();
}

Bits Form::expected(Inputs in) const { return reference(in) & ones(ptx::bits_of(types[0])); }

bool Form::accepts(Inputs in, Bits result) const {
  const Bits wanted = expected(in);
  if (result == wanted) return true;
  if (!any_nan && relative_error == 0 && absolute_error == 0) return false;
  if (domain != 0 && std::abs(real(in.a, types[1])) > domain) return true;
  const double x = real(result, types[0]), y = real(wanted, types[0]);
  if (!std::isfinite(x) || !std::isfinite(y)) return std::isnan(x) && std::isnan(y);
  return std::abs(x - y) < std::max(absolute_error, relative_error * std::abs(y));
}

std::string Form::describe(Inputs in, Bits result) const {
  std::ostringstream line;
  line << statements() << " with " << std::hex << in.a << ' ' << in.b << ' ' << in.c << ' ' << in.e << " gives "
       << result << ", not " << expected(in);
  return line.str();
}

}  // namespace cuvet::forms
