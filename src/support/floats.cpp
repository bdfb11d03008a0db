#include "support/floats.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace tilework {
namespace {

using Specials = FloatFormat::Specials;

constexpr int double_fraction_bits = 52;
constexpr int double_bias = 1023;

constexpr std::uint64_t low_bits(int count) { return (std::uint64_t{1} << count) - 1; }

int bias_of(const FloatFormat& format) { return (1 << (format.exponent_bits - 1)) - 1; }
int magnitude_bits(const FloatFormat& format) {
  return format.exponent_bits + format.fraction_bits;
}

/// The code after it is infinity, or else NaN.
std::uint32_t largest_code(const FloatFormat& format) {
  const std::uint64_t all = low_bits(magnitude_bits(format));
  if (format.specials == Specials::Ieee) return all - low_bits(format.fraction_bits) - 1;
  return format.specials == Specials::NanOnly ? all - 1 : all;
}

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + double_bias)
                               << double_fraction_bits);
}

}  // namespace

double FloatFormat::decode(std::uint32_t bits) const {
  const std::uint32_t code = bits & low_bits(magnitude_bits(*this));
  const auto field = static_cast<int>(code >> fraction_bits);
  const bool normal = field != 0 || fraction_bits == 0;
  const std::uint64_t significand =
      (code & low_bits(fraction_bits)) | (normal ? std::uint64_t{1} << fraction_bits : 0);
  double value = static_cast<double>(static_cast<std::int64_t>(significand)) *
                 power_of_two((normal ? field : 1) - bias_of(*this) - fraction_bits);
  if (const std::uint32_t largest = largest_code(*this); code > largest) {
    value = specials == Specials::Ieee && code == largest + 1
                ? std::numeric_limits<double>::infinity()
                : std::numeric_limits<double>::quiet_NaN();
  }
  const std::uint64_t sign = is_signed ? bits >> magnitude_bits(*this) & 1U : 0;
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) | sign << 63U);
}

std::uint32_t FloatFormat::encode(double value, Rounding mode, bool saturate) const {
  const std::uint32_t largest = largest_code(*this);
  const std::uint32_t beyond = specials == Specials::None ? largest : largest + 1;
  if (std::isnan(value))
    return specials == Specials::Ieee ? beyond | 1U << (fraction_bits - 1) : beyond;
  const bool negative = is_signed && std::signbit(value);
  const std::uint32_t sign = negative ? 1U << magnitude_bits(*this) : 0;
  if (std::isinf(value)) return sign | (saturate ? largest : beyond);

  const auto raw = std::bit_cast<std::uint64_t>(std::abs(value));
  const int exponent = static_cast<int>(raw >> double_fraction_bits) - double_bias;
  const int least = (fraction_bits == 0 ? 0 : 1) - bias_of(*this);
  if (raw == 0 || (fraction_bits == 0 && exponent < least)) return sign;
  const std::uint64_t significand =
      (raw & low_bits(double_fraction_bits)) | std::uint64_t{1} << double_fraction_bits;
  const int dropped =
      std::min(double_fraction_bits - fraction_bits + std::max(least - exponent, 0), 62);
  const std::uint64_t rest = significand & low_bits(dropped);
  const std::uint64_t half = std::uint64_t{1} << (dropped - 1);
  // The significand's leading bit adds one to the exponent's field, as does a carry out of it.
  std::int64_t code =
      static_cast<std::int64_t>(significand >> dropped) +
      (std::max(exponent, least) + bias_of(*this) - 1) * (std::int64_t{1} << fraction_bits);
  const bool outward = mode == (negative ? Rounding::Down : Rounding::Up);
  if (is_directed(mode)) {
    code += outward && rest != 0 ? 1 : 0;
  } else {
    const std::uint64_t tie_break = mode == Rounding::NearestAway ? 1 : code & 1;
    code += rest + tie_break > half ? 1 : 0;
  }
  if (code > largest) code = saturate || (is_directed(mode) && !outward) ? largest : beyond;
  return sign | static_cast<std::uint32_t>(code);
}

DefaultFloatMode::DefaultFloatMode() {
  fegetmode(&saved_);
  fesetmode(FE_DFL_MODE);
}

DefaultFloatMode::~DefaultFloatMode() { fesetmode(&saved_); }

}  // namespace tilework
