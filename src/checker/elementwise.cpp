#include <cmath>

#include "checker/tile.h"
#include "ir/semantics.h"
#include "support/error.h"

namespace tilework::checker {
namespace {

using ir::Attr;
using ir::Bits;
using ir::Opcode;
using ir::Scalar;

template <typename Real>
Real extreme(bool greatest, bool propagate_nan, Real x, Real y) {
  if (std::isnan(x) || std::isnan(y)) return std::isnan(x) == propagate_nan ? x : y;
  const bool x_is_less = x == y ? std::signbit(x) : x < y;
  return x_is_less == greatest ? y : x;
}

template <typename Real>
Real float_op(const ir::Op& op, Real x, Real y) {
  switch (op.opcode) {
    case Opcode::AbsF: return std::abs(x);
    case Opcode::NegF: return -x;
    case Opcode::AddF: return x + y;
    case Opcode::SubF: return x - y;
    case Opcode::MulF: return x * y;
    case Opcode::DivF: return x / y;
    case Opcode::RemF: return std::fmod(x, y);
    case Opcode::MaxF:
    case Opcode::MinF: return extreme(op.opcode == Opcode::MaxF, op.flag(Attr::PropagateNan), x, y);
    case Opcode::Sqrt: return std::sqrt(x);
    case Opcode::Exp: return std::exp(x);
    case Opcode::Log: return std::log(x);
    case Opcode::Sin: return std::sin(x);
    case Opcode::Cos: return std::cos(x);
    case Opcode::Tan: return std::tan(x);
    case Opcode::Tanh: return std::tanh(x);
    case Opcode::Atan2: return std::atan2(x, y);
    case Opcode::Pow: return y == 2 ? x * x : std::pow(x, y);
    default: internal_error("not a float op");
  }
}

/// As a GPU does it: a NaN gives 0, and a value out of range the nearest integer.
Bits truncated(double value, Scalar type) {
  const auto largest = static_cast<std::int64_t>(ir::integer_bits(-1, type) >> 1U);
  const double bound = std::ldexp(1.0, ir::bit_width(type) - 1);
  if (std::isnan(value)) return 0;
  if (std::abs(value) >= bound) return ir::integer_bits(value > 0 ? largest : -largest - 1, type);
  return ir::integer_bits(static_cast<std::int64_t>(value), type);
}

template <typename Integer>
Bits to_float(Integer value, Scalar type) {
  // Through double, a wide integer would be rounded twice.
  return ir::float_bits(
      type == Scalar::F32 ? static_cast<float>(value) : static_cast<double>(value), type);
}

}  // namespace

Tile map_elements(const Operands& in) {
  const ir::Op& op = in.op;
  const ir::Values operands = op.all_operands();
  const Tile& first = in.values[operands.front().id];
  const Tile& last = in.values[operands.back().id];
  const Scalar from = in.kernel.type(operands.back()).element;
  const Scalar to = in.result().element;
  const bool is_signed = op.flag(Attr::Signed);
  const auto predicate = static_cast<ir::Predicate>(op.integer(Attr::Predicate));
  const auto real = [&](Bits bits) { return ir::float_value(bits, from); };
  const auto whole = [&](Bits bits) {
    return is_signed ? ir::signed_value(bits, from) : static_cast<std::int64_t>(bits);
  };
  const auto each = [&](auto compute) {
    Tile result(first.size());
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = compute(first[i], last[i]);
    return result;
  };

  if (op.info().op_class == ir::OpClass::IntegerMap) {
    return each([&](Bits x, Bits y) { return ir::integer_op(op.opcode, x, y, from, is_signed); });
  }
  if (op.info().op_class == ir::OpClass::FloatMap) {
    return each([&](Bits x, Bits y) {
      if (to == Scalar::F64) return ir::float_bits(float_op(op, real(x), real(y)), to);
      return ir::float_bits(float_op(op, static_cast<float>(real(x)), static_cast<float>(real(y))),
                            to);
    });
  }
  switch (op.opcode) {
    case Opcode::CmpI:
      return each(
          [&](Bits x, Bits y) { return ir::compare_integers(predicate, x, y, from, is_signed); });
    case Opcode::CmpF:
      return each([&, ordered = op.flag(Attr::Ordered)](Bits x, Bits y) {
        return std::isunordered(real(x), real(y)) ? !ordered
                                                  : ir::holds(predicate, real(x), real(y));
      });
    case Opcode::ExtI:
    case Opcode::TruncI: return each([&](Bits x, Bits) { return ir::integer_bits(whole(x), to); });
    case Opcode::FToF: return each([&](Bits x, Bits) { return ir::float_bits(real(x), to); });
    case Opcode::FToI: return each([&](Bits x, Bits) { return truncated(real(x), to); });
    case Opcode::IToF:
      return each(
          [&](Bits x, Bits) { return is_signed ? to_float(whole(x), to) : to_float(x, to); });
    case Opcode::Offset:
      return each([&](Bits x, Bits y) {
        return x +
               static_cast<Bits>(ir::signed_value(y, from)) * static_cast<Bits>(ir::byte_size(to));
      });
    case Opcode::Select:
      return each([chosen = in[ir::Role::Lhs].begin()](Bits condition, Bits otherwise) mutable {
        const Bits taken = *chosen++;
        return condition != 0 ? taken : otherwise;
      });
    default: internal_error("not an element-wise op");
  }
}

}  // namespace tilework::checker
