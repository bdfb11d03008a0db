// The narrow float formats, which C++20 has no types for, and rounding in every direction.
#pragma once

#include <cfenv>
#include <cstdint>

namespace tilework {

/// The values are those of Tile IR's bytecode.
enum class Rounding : std::uint8_t {
  NearestEven,
  Zero,
  Down,
  Up,
  Approximate,
  Full,
  ToInteger,
  NearestAway,
};

constexpr bool is_directed(Rounding mode) {
  return mode == Rounding::Zero || mode == Rounding::Down || mode == Rounding::Up;
}

struct FloatFormat {
  enum class Specials : std::uint8_t {
    Ieee,
    NanOnly,  ///< All bits but the sign are set in a NaN, and there is no infinity.
    None,
  };

  int exponent_bits;
  int fraction_bits;  ///< With none, there are no subnormals either, and so no zero.
  Specials specials = Specials::Ieee;
  bool is_signed = true;

  double decode(std::uint32_t bits) const;
  /// A value too large gives the largest finite one if `saturate` is set, and else infinity or NaN.
  /// A format with no sign takes the magnitude, and one with no NaN gives its largest value for it.
  std::uint32_t encode(double value, Rounding mode = Rounding::NearestEven,
                       bool saturate = false) const;
};

namespace formats {
using enum FloatFormat::Specials;
inline constexpr FloatFormat f32{8, 23};
inline constexpr FloatFormat tf32{8, 10};
inline constexpr FloatFormat f16{5, 10};
inline constexpr FloatFormat bf16{8, 7};
inline constexpr FloatFormat e5m2{5, 2};
inline constexpr FloatFormat e4m3{4, 3, NanOnly};
inline constexpr FloatFormat e5m3{5, 3, NanOnly, false};
inline constexpr FloatFormat e8m0{8, 0, NanOnly, false};
inline constexpr FloatFormat e2m1{2, 1, None};
}  // namespace formats

/// While this lives, the thread rounds to nearest and keeps subnormals, whatever its host has set.
class DefaultFloatMode {
 public:
  DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode();

 private:
  femode_t saved_{};
};

}  // namespace tilework
