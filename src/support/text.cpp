#define FMT_HEADER_ONLY
#include "support/text.h"

#include <fmt/format.h>

namespace tilework {

std::string format_packed(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string join(std::span<const std::string> items, std::string_view separator) {
  std::string result;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) result += separator;
    result += items[i];
  }
  return result;
}

std::string join_numbers(std::span<const std::int64_t> numbers, std::string_view separator) {
  return join(numbers, separator, [](std::int64_t n) { return std::to_string(n); });
}

std::string tuple_text(std::span<const std::int64_t> numbers) {
  return "(" + join_numbers(numbers, ", ") + (numbers.size() == 1 ? ",)" : ")");
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string to_upper(std::string_view word) {
  std::string result(word);
  for (char& c : result) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return result;
}

std::string printable(std::string_view raw) {
  std::string result(raw);
  for (char& c : result) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte < ' ' && c != '\t') || c == '\x7f') c = '?';
  }
  return result;
}

}  // namespace tilework
