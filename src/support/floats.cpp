#include "support/floats.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace tilework {
namespace {

struct Format {
  int fraction_bits;
  int max_exponent;
};
constexpr Format f16{10, 15};
constexpr Format bf16{7, 127};
constexpr Format tf32{10, 127};

constexpr unsigned f16_sign = 0x8000;
constexpr unsigned f16_infinity = 0x7C00;
constexpr unsigned f16_nan = 0x7E00;
constexpr unsigned f16_fraction = 0x3FF;

/// The nearest value of the format. Every such value is also an f32.
float rounded(double value, Format format) {
  if (std::isnan(value)) return std::numeric_limits<float>::quiet_NaN();
  if (std::isinf(value) || value == 0) return static_cast<float>(value);
  const int last_place =
      std::max(std::ilogb(value), 1 - format.max_exponent) - format.fraction_bits;
  const double result = std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
  if (std::abs(result) < std::ldexp(2.0, format.max_exponent)) return static_cast<float>(result);
  return (value < 0 ? -1.0F : 1.0F) * std::numeric_limits<float>::infinity();
}

// Scaling by this maps an f16 onto the f32 whose low exponent and high fraction bits encode it.
constexpr float f16_rebias = 0x1p-112F;
constexpr int f16_shift = 13;

}  // namespace

float from_f16(std::uint16_t bits) {
  const unsigned magnitude = bits & ~f16_sign;
  float value = std::bit_cast<float>(magnitude << f16_shift) / f16_rebias;
  if (magnitude >= f16_infinity) {
    value = (magnitude & f16_fraction) != 0 ? std::numeric_limits<float>::quiet_NaN()
                                            : std::numeric_limits<float>::infinity();
  }
  return (bits & f16_sign) != 0 ? -value : value;
}

float from_bf16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

std::uint16_t to_f16(double value) {
  const float exact = rounded(value, f16);
  if (std::isnan(exact)) return f16_nan;
  const unsigned magnitude =
      std::isinf(exact) ? f16_infinity
                        : std::bit_cast<std::uint32_t>(std::abs(exact) * f16_rebias) >> f16_shift;
  return static_cast<std::uint16_t>(magnitude | (std::signbit(exact) ? f16_sign : 0));
}

std::uint16_t to_bf16(double value) {
  return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(rounded(value, bf16)) >> 16);
}

float to_tf32(double value) { return rounded(value, tf32); }

}  // namespace tilework
