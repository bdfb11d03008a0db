// Formatting, and the small phrases that messages share.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tilework {

std::string format_packed(fmt::string_view pattern, fmt::format_args arguments);

/// fmt::format, without compiling fmt's implementation into every file.
template <typename... Args>
std::string text(fmt::format_string<Args...> pattern, const Args&... arguments) {
  return format_packed(pattern, fmt::make_format_args(arguments...));
}

std::string join(std::span<const std::string> items, std::string_view separator);

template <typename Range, typename Show>
std::string join(const Range& range, std::string_view separator, const Show& show) {
  std::vector<std::string> items;
  items.reserve(std::size(range));
  for (const auto& item : range) items.emplace_back(show(item));
  return join(items, separator);
}

std::string join_numbers(std::span<const std::int64_t> numbers, std::string_view separator);

/// As NumPy shows a shape: "()", "(3,)", "(3, 4)".
std::string tuple_text(std::span<const std::int64_t> numbers);

/// "1 tile", "2 tiles".
std::string count_of(std::int64_t count, std::string_view noun);

std::string to_upper(std::string_view word);

/// The text with control characters replaced by '?', for showing something read from a file.
std::string printable(std::string_view raw);

inline bool is_utf8_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

}  // namespace tilework
