// The narrow float formats, which C++20 has no types for. All rounding is to nearest even.
#pragma once

#include <cstdint>

namespace tilework {

float from_f16(std::uint16_t bits);
float from_bf16(std::uint16_t bits);
std::uint16_t to_f16(double value);
std::uint16_t to_bf16(double value);
/// tf32 is held as the f32 of the same value.
float to_tf32(double value);

}  // namespace tilework
