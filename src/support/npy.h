// NumPy's .npy format, over any stream of bytes.
#pragma once

#include <functional>

#include "tilework/array.h"

namespace tilework {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr std::string_view zip_magic = "PK";

/// Fills as much of the span as the stream has left, and returns how much that was.
using ReadBytes = std::function<std::size_t(std::span<std::byte>)>;

/// Reads one array, to the end of the stream. `origin` names the stream in errors.
Array read_npy(const ReadBytes& read, const std::string& origin);

/// The bytes that precede the array's elements in a file.
std::string npy_header(const Array& array);

}  // namespace tilework
