#include <cmath>

#include "checker/tile.h"
#include "support/text.h"

namespace tilework::checker {
namespace {

using ir::Bits;
using ir::Role;
using ir::Scalar;

/// `sum += a * b` over each batch, adding the products in the order of k.
template <typename Number, typename Decode, typename Encode>
Tile multiply(const Operands& in, const Decode& decode, const Encode& encode) {
  const auto numbers = [&](Role role) {
    std::vector<Number> all;
    for (const Bits bits : in[role]) all.push_back(decode(bits, role));
    return all;
  };
  const std::vector<Number> a = numbers(Role::Lhs);
  const std::vector<Number> b = numbers(Role::Rhs);
  std::vector<Number> sum = numbers(Role::Accumulator);
  const auto rows = static_cast<std::size_t>(in.result().shape.end()[-2]);
  const auto columns = static_cast<std::size_t>(in.result().shape.back());
  const auto depth = static_cast<std::size_t>(in.type(Role::Lhs).shape.back());
  for (std::size_t row = 0; row < sum.size() / columns; ++row) {
    Number* out = &sum[row * columns];
    for (std::size_t k = 0; k < depth; ++k) {
      const Number x = a[row * depth + k];
      const Number* y = &b[(row / rows * depth + k) * columns];
      for (std::size_t column = 0; column < columns; ++column) {
        if constexpr (std::is_integral_v<Number>) {
          out[column] += x * y[column];
        } else {
          out[column] = std::fma(x, y[column], out[column]);
        }
      }
    }
  }
  Tile result;
  for (const Number number : sum) result.push_back(encode(number));
  return result;
}

template <typename Real>
Tile multiply_floats(const Operands& in) {
  const Scalar factors = in.type(Role::Lhs).element;
  const Scalar sums = in.result().element;
  return multiply<Real>(
      in,
      [&](Bits bits, Role role) {
        return static_cast<Real>(ir::float_value(bits, role == Role::Accumulator ? sums : factors));
      },
      [&](Real value) { return ir::float_bits(value, sums); });
}

}  // namespace

std::vector<std::int64_t> offsets(const Shape& shape, const Shape& strides, std::int64_t first) {
  std::vector<std::int64_t> all = {first};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<std::int64_t> longer;
    longer.reserve(all.size() * static_cast<std::size_t>(shape[axis]));
    for (const std::int64_t start : all) {
      for (std::int64_t i = 0; i < shape[axis]; ++i) longer.push_back(start + i * strides[axis]);
    }
    all = std::move(longer);
  }
  return all;
}

Tile rearrange(const Operands& in) {
  const Tile& source = in[Role::Source];
  if (in.op.opcode == ir::Opcode::Reshape) return source;
  const Shape& from = in.type(Role::Source).shape;
  const Shape& to = in.result().shape;
  const Shape natural = ir::row_major_strides(from);
  const std::vector<Bits> slice = in.scalars(Role::Indices);
  Shape strides = natural;
  std::int64_t first = 0;
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    if (in.op.opcode == ir::Opcode::Permute) {
      strides[axis] = natural[in.op.list(ir::Attr::Permutation)[axis]];
    } else if (in.op.opcode == ir::Opcode::Broadcast) {
      if (from[axis] == 1) strides[axis] = 0;
    } else if (slice[axis] < static_cast<Bits>(from[axis] / to[axis])) {
      first += static_cast<std::int64_t>(slice[axis]) * to[axis] * natural[axis];
    } else {
      throw Fault{text("out of bounds: there is no slice {} along axis {}", slice[axis], axis)};
    }
  }
  Tile result;
  for (const std::int64_t offset : offsets(to, strides, first)) result.push_back(source[offset]);
  return result;
}

Tile matrix_product(const Operands& in) {
  if (in.result().element == Scalar::F64) return multiply_floats<double>(in);
  if (in.result().element == Scalar::F32) return multiply_floats<float>(in);
  const bool lhs_signed = in.op.flag(ir::Attr::Signed);
  const bool rhs_signed = in.op.flag(ir::Attr::RhsSigned);
  return multiply<std::uint32_t>(
      in,
      [&](Bits bits, Role role) {
        const bool extends = role == Role::Lhs ? lhs_signed : role == Role::Rhs && rhs_signed;
        return static_cast<std::uint32_t>(
            extends ? static_cast<Bits>(ir::signed_value(bits, Scalar::I8)) : bits);
      },
      [](std::uint32_t value) { return value; });
}

}  // namespace tilework::checker
