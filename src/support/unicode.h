// Showing text of unknown origin: it may not be UTF-8, and may hold control codes.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace tilework {

struct Character {
  std::optional<char32_t> code;  ///< Unset for a byte that starts no valid UTF-8 sequence.
  std::size_t bytes = 1;
};

/// The text must not be empty.
Character first_character(std::string_view raw);
bool is_utf8(std::string_view raw);

/// C0 and C1 codes, and the characters that break a line or change the direction of text.
bool is_control(char32_t code);

/// The text with each byte of a control or invalid character, except those in `kept`, as `\xNN`.
std::string escaped(std::string_view raw, std::string_view kept = {});
/// The start of `escaped(raw)`, short enough for a message.
std::string excerpt_of(std::string_view raw);

/// The terminal columns that escaped text takes.
std::size_t display_width(std::string_view shown);
/// Escaped text, with its middle replaced by "..." if it is wider than `columns`.
std::string shortened(std::string_view shown, std::size_t columns);

}  // namespace tilework
