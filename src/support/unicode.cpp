#include "support/unicode.h"

#include <algorithm>
#include <array>
#include <bit>
#include <clocale>
#include <cwchar>

#include "support/hash.h"
#include "support/text.h"

namespace tilework {
namespace {

constexpr std::string_view ellipsis = "...";
constexpr std::size_t excerpt_bytes = 120;

std::size_t width_of(const Character& character) {
  if (character.bytes == 1) return 1;
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(unicode);
  const int width = wcwidth(static_cast<wchar_t>(*character.code));
  uselocale(before);
  return width < 0 ? 1 : width;
}

/// The length in bytes of the longest start of the text that fits.
std::size_t bytes_within(std::string_view shown, std::size_t columns) {
  std::size_t bytes = 0;
  while (bytes < shown.size()) {
    const Character next = first_character(shown.substr(bytes));
    if (width_of(next) > columns) break;
    columns -= width_of(next);
    bytes += next.bytes;
  }
  return bytes;
}

}  // namespace

Character first_character(std::string_view raw) {
  const auto lead = static_cast<unsigned char>(raw.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return {lead};
  if (length == 1 || length > 4 || length > raw.size()) return {};
  char32_t code = lead & (0x7FU >> length);
  for (const char byte : raw.substr(1, length - 1)) {
    if (!is_utf8_continuation(byte)) return {};
    code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  constexpr std::array<char32_t, 5> smallest{0, 0, 0x80, 0x800, 0x10000};
  if (code < smallest[length] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return {};
  return {code, length};
}

bool is_utf8(std::string_view raw) {
  while (!raw.empty()) {
    const Character next = first_character(raw);
    if (!next.code) return false;
    raw.remove_prefix(next.bytes);
  }
  return true;
}

bool is_control(char32_t code) {
  return code < U' ' || (code >= 0x7F && code < 0xA0) || code == 0x061C || code == 0x200E ||
         code == 0x200F || (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

std::string escaped(std::string_view raw, std::string_view kept) {
  std::string shown;
  shown.reserve(raw.size());
  while (!raw.empty()) {
    const Character next = first_character(raw);
    if ((next.code && !is_control(*next.code)) || kept.find(raw[0]) != std::string_view::npos) {
      shown += raw.substr(0, next.bytes);
    } else {
      for (std::size_t i = 0; i < next.bytes; ++i) shown += "\\x" + to_hex(raw.substr(i, 1));
    }
    raw.remove_prefix(next.bytes);
  }
  return shown;
}

std::string excerpt_of(std::string_view raw) {
  return escaped(raw.substr(0, excerpt_bytes)).append(raw.size() > excerpt_bytes ? ellipsis : "");
}

std::size_t display_width(std::string_view shown) {
  std::size_t columns = 0;
  while (!shown.empty()) {
    const Character next = first_character(shown);
    columns += width_of(next);
    shown.remove_prefix(next.bytes);
  }
  return columns;
}

std::string shortened(std::string_view shown, std::size_t columns) {
  const std::size_t width = display_width(shown);
  if (width <= columns) return std::string(shown);
  const std::size_t room = columns - std::min(columns, ellipsis.size());
  const std::size_t tail = room / 3;
  // One column more is dropped than need be, in case a wide character lies across the cut.
  return std::string(shown.substr(0, bytes_within(shown, room - tail)))
      .append(ellipsis)
      .append(shown.substr(bytes_within(shown, width - tail + 1)));
}

}  // namespace tilework
