// Reading numbers from text.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace tilework {

/// Nothing, unless the whole text is one number that the type can hold.
template <typename Number>
std::optional<Number> parse_number(std::string_view written) {
  Number number{};
  const auto [end, error] =
      std::from_chars(written.data(), written.data() + written.size(), number);
  return error == std::errc() && end == written.data() + written.size() ? std::optional(number)
                                                                        : std::nullopt;
}

}  // namespace tilework
