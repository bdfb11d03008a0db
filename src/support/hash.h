// SHA-256.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace tilework {

inline constexpr std::size_t sha256_hex_size = 64;

/// The digest of the parts laid end to end, in lower-case hexadecimal.
std::string sha256_hex(std::initializer_list<std::string_view> parts);

}  // namespace tilework
