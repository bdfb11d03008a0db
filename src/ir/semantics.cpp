#include "ir/semantics.h"

#include <algorithm>
#include <cmath>

#include "support/error.h"

namespace tilework::ir {
namespace {

Bits divide(bool remainder, Bits lhs, Bits rhs, Scalar type, bool is_signed) {
  if (rhs == 0) rhs = 1;
  if (!is_signed) return remainder ? lhs % rhs : lhs / rhs;
  const std::int64_t a = signed_value(lhs, type);
  const std::int64_t b = signed_value(rhs, type);
  if (b == -1) return remainder ? 0 : Bits{0} - lhs;
  return static_cast<Bits>(remainder ? a % b : a / b);
}

std::string element_text(Bits bits, Scalar type) {
  if (type == Scalar::I1) return std::to_string(bits);
  if (!is_float(type)) return std::to_string(signed_value(bits, type));
  // The sign of a NaN depends on the processor that made it.
  const double value = float_value(bits, type);
  return std::isnan(value) ? "nan" : text("{:f}", value);
}

void append_tile(std::string& out, std::span<const std::int64_t> shape,
                 const std::function<std::string()>& next_element) {
  if (shape.empty()) {
    out += next_element();
    return;
  }
  out += '[';
  for (std::int64_t i = 0; i < shape.front(); ++i) {
    if (i > 0) out += ", ";
    append_tile(out, shape.subspan(1), next_element);
  }
  out += ']';
}

}  // namespace

Bits integer_op(Opcode opcode, Bits lhs, Bits rhs, Scalar type, bool is_signed) {
  Bits result = 0;
  switch (opcode) {
    case Opcode::AddI: result = lhs + rhs; break;
    case Opcode::SubI: result = lhs - rhs; break;
    case Opcode::MulI: result = lhs * rhs; break;
    case Opcode::AndI: return lhs & rhs;
    case Opcode::OrI: return lhs | rhs;
    case Opcode::XorI: return lhs ^ rhs;
    case Opcode::DivI:
    case Opcode::RemI: result = divide(opcode == Opcode::RemI, lhs, rhs, type, is_signed); break;
    case Opcode::MaxI:
      return compare_integers(Predicate::Gt, lhs, rhs, type, is_signed) ? lhs : rhs;
    case Opcode::MinI:
      return compare_integers(Predicate::Lt, lhs, rhs, type, is_signed) ? lhs : rhs;
    default: internal_error("not an integer op");
  }
  return integer_bits(static_cast<std::int64_t>(result), type);
}

bool compare_integers(Predicate predicate, Bits lhs, Bits rhs, Scalar type, bool is_signed) {
  return is_signed ? holds(predicate, signed_value(lhs, type), signed_value(rhs, type))
                   : holds(predicate, lhs, rhs);
}

std::string print_conversions(std::string_view format) {
  std::string conversions;
  for (std::size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%') continue;
    const char conversion = ++i < format.size() ? format[i] : '?';
    if (conversion != '%') conversions += conversion;
  }
  return conversions;
}

std::string print_text(const Kernel& kernel, const Op& print,
                       const std::function<Bits(std::size_t, std::int64_t)>& element) {
  const std::string& format = print.string(Attr::Message);
  std::string out;
  std::size_t operand = 0;
  for (std::size_t i = 0; i < format.size(); ++i) {
    const bool escapes = format[i] == '%';
    if (escapes) ++i;
    if (!escapes || format[i] == '%') {
      out += format[i];
      continue;
    }
    const Type& type = kernel.type(print.group(Role::Items)[operand]);
    std::int64_t index = 0;
    append_tile(out, type.shape,
                [&] { return element_text(element(operand, index++), type.element); });
    ++operand;
  }
  return out;
}

std::string assert_text(const Kernel& kernel, const Op& check, std::int64_t lane,
                        std::span<const std::int64_t> details) {
  std::string detail = check.string(Attr::Detail);
  for (const std::int64_t value : details) {
    detail.replace(detail.find("{}"), 2, std::to_string(value));
  }
  std::string message = check.string(Attr::Message) + detail;
  const Shape& shape = kernel.type(check.operand(Role::Condition)).shape;
  if (shape.empty()) return message;
  Shape place = row_major_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    place[axis] = lane / place[axis] % shape[axis];
  }
  return text("{}, at element [{}] of the tile", message, join_numbers(place, ", "));
}

}  // namespace tilework::ir
