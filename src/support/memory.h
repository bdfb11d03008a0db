// Large blocks of zeroed host memory.
#pragma once

#include <cstddef>
#include <memory>

namespace tilework {

inline constexpr std::size_t cache_line_bytes = 64;

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

/// Aligned to a cache line, and untouched until used. Throws Error if the machine is too small.
std::shared_ptr<std::byte> allocate_zeroed(std::size_t bytes);
/// The same, at a multiple of `alignment`. An alignment of 0 asks for none.
std::shared_ptr<std::byte> allocate_aligned(std::size_t bytes, std::size_t alignment);

}  // namespace tilework
