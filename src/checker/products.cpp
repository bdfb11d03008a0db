// Matrix products, which add their terms in the order of k.
#include <cmath>

#include "checker/pure_ops.h"

namespace tilework::checker {
namespace {

using ir::Bits;
using ir::Role;
using ir::Scalar;

WITH_FMA void add_multiple(float* sums, float x, const float* row, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) sums[i] = std::fma(x, row[i], sums[i]);
}

WITH_FMA void add_multiple(double* sums, double x, const double* row, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) sums[i] = std::fma(x, row[i], sums[i]);
}

void add_multiple(std::uint32_t* sums, std::uint32_t x, const std::uint32_t* row,
                  std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) sums[i] += x * row[i];
}

class Product {
 public:
  explicit Product(const Operands& in)
      : in_(in),
        rows_(static_cast<std::size_t>(in.result().shape.end()[-2])),
        columns_(static_cast<std::size_t>(in.result().shape.back())),
        depth_(static_cast<std::size_t>(in.type(Role::Lhs).shape.back())) {}

  template <typename Number>
  Tile run() const {
    const std::vector<Number> a = numbers<Number>(Role::Lhs);
    const std::vector<Number> b = numbers<Number>(Role::Rhs);
    std::vector<Number> sums = numbers<Number>(Role::Accumulator);
    each_term([&](std::size_t out, std::size_t left, std::size_t right) {
      add_multiple(&sums[out], a[left], &b[right], columns_);
    });
    Tile result(sums.size());
    const Scalar type = in_.result().element;
    for (std::size_t i = 0; i < sums.size(); ++i)
      result[i] =
          std::is_integral_v<Number> ? static_cast<Bits>(sums[i]) : ir::float_bits(sums[i], type);
    find_flaws(result);
    return result;
  }

 private:
  /// Visits each element of the left operand, with the starts of the rows that it meets.
  template <typename Visit>
  void each_term(const Visit& visit) const {
    for (std::size_t row = 0; row < in_[Role::Lhs].size() / depth_; ++row) {
      for (std::size_t k = 0; k < depth_; ++k)
        visit(row * columns_, row * depth_ + k, (row / rows_ * depth_ + k) * columns_);
    }
  }

  /// A scale for each element of a factor. Empty if it has none.
  Tile scales(Role factor) const {
    const Tile* given = factor == Role::Accumulator
                            ? nullptr
                            : in_.find(factor == Role::Lhs ? Role::LhsScale : Role::RhsScale);
    if (given == nullptr) return {};
    const std::int64_t group = std::ssize(in_[factor]) / std::ssize(*given);
    const std::int64_t inner = factor == Role::Lhs ? 1 : static_cast<std::int64_t>(columns_);
    return gather(*given, {std::ssize(*given) / inner, group, inner}, {inner, 0, 1});
  }

  template <typename Number>
  std::vector<Number> numbers(Role role) const {
    const Tile& tile = in_[role];
    const Scalar type = in_.type(role).element;
    std::vector<Number> all(tile.size());
    if constexpr (std::is_integral_v<Number>) {
      const bool is_signed =
          in_.op.flag(role == Role::Lhs ? ir::Attr::Signed : ir::Attr::RhsSigned);
      std::ranges::transform(tile, all.begin(), [&](Bits bits) {
        return is_signed ? static_cast<Bits>(ir::signed_value(bits, type)) : bits;
      });
    } else {
      std::ranges::transform(tile, all.begin(), [&](Bits bits) {
        return static_cast<Number>(ir::float_value(bits, type));
      });
      const Tile factors = scales(role);
      for (std::size_t i = 0; i < factors.size(); ++i)
        all[i] *=
            static_cast<Number>(ir::float_value(factors[i], in_.type(Role::LhsScale).element));
    }
    return all;
  }

  /// An undefined float may be a NaN, so only an integer is made harmless by a zero.
  void find_flaws(Tile& result) const {
    const Tile& start = in_[Role::Accumulator];
    for (std::size_t i = 0; start.is_flawed() && i < start.size(); ++i)
      result.add_flaw(i, start.flaw(i));
    const bool integers = in_.op.opcode == ir::Opcode::MmaI;
    const auto spread = [&](const Tile& a, const Tile& b) {
      if (!a.is_flawed() && !b.is_flawed()) return;
      each_term([&](std::size_t out, std::size_t left, std::size_t right) {
        if (a.flaw(left) == 0 && (!b.is_flawed() || (integers && a[left] == 0))) return;
        for (std::size_t column = 0; column < columns_; ++column) {
          const Flaw other = b.flaw(right + column);
          if (other != 0 || !integers || b[right + column] != 0)
            result.add_flaw(out + column, std::max(a.flaw(left), other));
        }
      });
    };
    spread(in_[Role::Lhs], in_[Role::Rhs]);
    spread(scales(Role::Lhs), scales(Role::Rhs));
  }

  const Operands& in_;
  std::size_t rows_;
  std::size_t columns_;
  std::size_t depth_;
};

}  // namespace

Tile matrix_product(const Operands& in) {
  if (in.result().element == Scalar::F64) return Product(in).run<double>();
  return ir::is_float(in.result().element) ? Product(in).run<float>()
                                           : Product(in).run<std::uint32_t>();
}

}  // namespace tilework::checker
